package graph

import "net/http"

// Metered returns a session that stores in usage what each reply reports. It
// is for one goroutine.
func (s Session) Metered(usage *Usage) Session {
	client := *s.client
	client.transport = meter{client.transport, usage}
	return client.As(s.credentials)
}

type meter struct {
	next  http.RoundTripper
	usage *Usage
}

func (m meter) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := m.next.RoundTrip(request)
	if err == nil {
		*m.usage = parseUsage(response.Header.Get(usageHeader))
	}
	return response, err
}
