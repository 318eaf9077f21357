package console

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
)

func TestReturnPathsStayInsideTheConsole(t *testing.T) {
	for target, want := range map[string]string{
		"":                           home,
		"/console/inbox":             "/console/inbox",
		"/console/?q=a+b":            "/console/?q=a+b",
		"/consoles":                  home,
		"//example.com/console/":     home,
		"https://example.com/":       home,
		"/console/../v1/numbers":     home,
		"/console/%2e%2e/v1/numbers": home,
		`/console/..\..\example.com`: home,
		"/console/\t/example.com":    home,
	} {
		if got := inside(target); got != want {
			t.Errorf("inside(%q) = %q, want %q", target, got, want)
		}
	}
}

func TestCookiesAreSecureUnlessTheServerIsPlainHTTP(t *testing.T) {
	for _, c := range []struct {
		public *url.URL
		host   string
		secure bool
	}{
		{nil, "127.0.0.1:8470", false},
		{nil, "[::1]:8470", false},
		{nil, "localhost:8470", false},
		{nil, "pinward.example.com", true},
		{&url.URL{Scheme: "https", Host: "pinward.example.com"}, "127.0.0.1:8470", true},
		{&url.URL{Scheme: "http", Host: "pinward.example.com"}, "pinward.example.com", false},
	} {
		v := &visit{console: &console{public: c.public}, r: httptest.NewRequest(http.MethodGet, "http://"+c.host+home, nil)}
		cookie := v.blankCookie(sessionCookie)
		if cookie.Secure != c.secure || (cookie.Name == "__Host-"+sessionCookie) != c.secure || !cookie.HttpOnly {
			t.Errorf("at %s with the public URL %v, the cookie is %s", c.host, c.public, cookie)
		}
	}
}

func TestPagingKeepsFiltersAndDropsTheNotice(t *testing.T) {
	f := frame[struct{}]{heading: heading{Path: home}, Query: url.Values{"q": {"+1 &"}, "team": {""}, "cursor": {"a"}, "notice": {"decided"}}}
	if got, want := f.At("b"), "/console/?cursor=b&q=%2B1+%26"; got != want {
		t.Errorf("the next page is %q, want %q", got, want)
	}
}
