package testenv_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/pinward/pinward/internal/testenv"
)

func TestEachBrowserTabHasCookiesOfItsOwn(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
	}))
	defer server.Close()
	for _, cookie := range []string{"first=1", "second=2"} {
		tab := testenv.Browser(t)
		if err := chromedp.Do(tab, chromedp.Navigate(server.URL)); err != nil {
			t.Fatal(err)
		}
		got, err := chromedp.Run(tab, chromedp.Evaluate[string](`document.cookie = "`+cookie+`", document.cookie`))
		if err != nil || got != cookie {
			t.Errorf("cookies are %q, %v; want only %q", got, err, cookie)
		}
	}
}
