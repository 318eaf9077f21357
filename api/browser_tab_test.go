package api_test

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/emulation"
	cdplog "github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/pinward/pinward/internal/testenv"
)

// patience is how long a page may take to show something, on a busy machine.
const patience = time.Minute

// tab drives Chromium as a person does, by the words on the page.
type tab struct {
	t   *testing.T
	ctx context.Context
}

// newTab fails the test if a page breaks its content security policy, throws,
// opens a dialog, or asks for anything outside the origins.
func newTab(t *testing.T, origins ...string) tab {
	b := tab{t, testenv.Browser(t)}
	var mu sync.Mutex
	var faults []string
	must(t, chromedp.Listen(b.ctx, func(event any) {
		if fault := faultIn(event, origins); fault != "" {
			mu.Lock()
			defer mu.Unlock()
			faults = append(faults, fault)
		}
	}))
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		for _, fault := range faults {
			t.Errorf("the browser reports %s", fault)
		}
	})
	return b
}

func faultIn(event any, origins []string) string {
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		// Chromium draws its own controls from data URLs.
		u, err := url.Parse(e.Request.URL)
		if err != nil || u.Scheme != "data" && !slices.Contains(origins, u.Scheme+"://"+u.Host) {
			return "a request to " + e.Request.URL
		}
	case *cdplog.EventEntryAdded:
		if e.Entry.Source == "security" {
			return "a breach of policy: " + e.Entry.Text
		}
	case *runtime.EventExceptionThrown:
		return fmt.Sprintf("an exception: %s at %s:%d", e.ExceptionDetails.Text, e.ExceptionDetails.URL, e.ExceptionDetails.LineNumber+1)
	case *page.EventJavascriptDialogOpening:
		return "a dialog: " + e.Message
	}
	return ""
}

func (b tab) do(what string, steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	if err := chromedp.Do(ctx, steps...); err != nil {
		b.fail(what, err)
	}
}

func (b tab) fail(what string, err error) {
	b.t.Helper()
	shown, _ := chromedp.Run(b.ctx, chromedp.Evaluate[string](`location.pathname + "\n" + document.body.innerText`))
	b.t.Fatalf("%s: %v; the page is %s", what, err, shown)
}

func (b tab) open(address string) {
	b.t.Helper()
	b.do("opening a page", chromedp.Navigate(address))
}

// until waits for a JavaScript condition, across navigations.
func (b tab) until(condition string) {
	b.t.Helper()
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	for tick := time.Tick(20 * time.Millisecond); ; <-tick {
		if holds, _ := chromedp.Run(ctx, chromedp.Evaluate[bool](`document.readyState == "complete" && !!(`+condition+`)`)); holds {
			return
		}
		if ctx.Err() != nil {
			b.fail("waiting for "+condition, ctx.Err())
		}
	}
}

// sees waits until the text is visible.
func (b tab) sees(text string) {
	b.t.Helper()
	b.until(fmt.Sprintf(`document.body.innerText.includes(%q)`, text))
}

// visible waits for the first visible match of a selector that holds the text,
// and returns its path.
func (b tab) visible(selector, text string) chromedp.JSPath {
	b.t.Helper()
	path := fmt.Sprintf(`[...document.querySelectorAll(%q)].find(e => e.checkVisibility() && e.textContent.includes(%q))`, selector, text)
	b.until(path)
	return chromedp.JSPath(path)
}

// click clicks an element that leaves the browser on the same page.
func (b tab) click(selector, text string) {
	b.t.Helper()
	b.do("clicking "+text, chromedp.Click(b.visible(selector, text)))
}

// follow clicks a link or a button, and waits for the page that it leads to.
func (b tab) follow(selector, text string) {
	b.t.Helper()
	b.leave(func() { b.click(selector, text) })
}

// leave waits for the page that act leads to.
func (b tab) leave(act func()) {
	b.t.Helper()
	b.eval(`window.left = "yes"`)
	act()
	b.until(`!window.left`)
}

func (b tab) fill(selector, text string) {
	b.t.Helper()
	b.do("typing into "+selector, chromedp.SendKeys(b.visible(selector, ""), text))
}

func (b tab) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](expression))
	must(b.t, err)
	return value
}

// holds reports whether the document has the word anywhere, visible or not.
func (b tab) holds(word string) bool {
	b.t.Helper()
	return slices.Contains(strings.FieldsFunc(b.eval(`document.documentElement.outerHTML`), func(r rune) bool {
		return strings.ContainsRune("<>\"'= \t\n", r)
	}), word)
}

// skip moves the page's clock on, and then stops it for good.
func (b tab) skip(d time.Duration) {
	b.t.Helper()
	_, err := chromedp.Run(b.ctx, chromedp.WaitEvent(emulation.VirtualTimeBudgetExpired, nil, chromedp.Func(func(ctx context.Context, _ *chromedp.Target) error {
		_, err := chromedp.Call(ctx, emulation.SetVirtualTimePolicy, emulation.SetVirtualTimePolicyParams{Policy: "advance", Budget: new(float64(d.Milliseconds()))})
		return err
	})))
	must(b.t, err)
}

// download clicks a link or a button, and returns the file that the browser saves.
func (b tab) download(selector, text string) (name string, content []byte) {
	b.t.Helper()
	dir := b.t.TempDir()
	_, err := chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: "allow", DownloadPath: dir, EventsEnabled: new(true), BrowserContextID: chromedp.FromContext(b.ctx).BrowserContextID,
	})
	must(b.t, err)
	ctx, cancel := context.WithTimeout(b.ctx, patience)
	defer cancel()
	events := chromedp.BrowserEvents(ctx, browser.DownloadProgress)
	b.click(selector, text)
	for progress, err := range events {
		if err != nil {
			b.fail("downloading "+text, err)
		}
		if progress.State == "completed" {
			break
		}
	}
	files, err := os.ReadDir(dir)
	if err != nil || len(files) != 1 {
		b.t.Fatalf("the browser saved %v, %v; want one file", files, err)
	}
	content, err = os.ReadFile(filepath.Join(dir, files[0].Name()))
	must(b.t, err)
	return files[0].Name(), content
}
