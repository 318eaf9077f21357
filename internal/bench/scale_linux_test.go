package bench

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"
	"time"
)

func BenchmarkScale(b *testing.B) {
	v := startVault(b)
	small := startSite(b, v.mount(b, "small"), "").grow(b, sized(10_000), sized(1000), sized(100_000))
	large := startSite(b, v.mount(b, "large"), "").grow(b, sized(100_000), sized(1000), sized(1_000_000))
	for _, request := range []struct {
		name string
		send func(grown) error
	}{
		{"show", grown.show}, {"reveal", grown.revealAny}, {"list_page", grown.listPage}, {"audit_page", grown.auditPage},
	} {
		c := compare(301, func() { must(b, request.send(large)) }, func() { must(b, request.send(small)) })
		note("%s: %.2f ms, and %.2f ms at ten times the size", request.name, 1000*median(c.baseline), 1000*median(c.work))
		report(request.name+"_at_10x", c.slowdown())
	}
	together(b, sized(3000), func(int) error { return large.revealAny() })
	together(b, sized(300), func(int) error { return large.listPage() })

	smallLog, smallKey := small.export(b)
	largeLog, largeKey := large.export(b)
	peak := peakMB(large.server.pid)
	note("the server's peak memory: %.0f MB, and %.0f MB at ten times the size", peakMB(small.server.pid), peak)
	report("server_memory_vs_200mb", peak/200)

	c := compare(3, func() { verify(b, largeLog, largeKey) }, func() { output(b, command(nil, "sha256sum", largeLog)) })
	file, err := os.Stat(largeLog)
	must(b, err)
	note("audit verify of %d MB took %.2f s, sha256sum %.2f s", file.Size()/1e6, median(c.work), median(c.baseline))
	report("verify_vs_sha256sum", c.slowdown())
	less, more := verify(b, smallLog, smallKey), verify(b, largeLog, largeKey)
	note("its peak memory: %.0f MB, and %.0f MB at ten times the size", less, more)
	report("verify_memory_at_10x", more/less)
}

func (g grown) show() error {
	var shown number
	n := g.filler[rand.N(len(g.filler))]
	if err := g.get("/v1/numbers/"+n.MetaID, &shown); err != nil || shown.ID == n.ID {
		return err
	}
	return fmt.Errorf("asked for %s and was shown %s", n.ID, shown.ID)
}

func (g grown) revealAny() error { return g.reveal(g.sample[rand.N(len(g.sample))]) }

// pageSize is the default of every list.
const pageSize = 100

// listPage reads a page from anywhere in the list of numbers.
func (g grown) listPage() error {
	var p page[number]
	i := rand.N(len(g.filler) - pageSize)
	err := g.get("/v1/numbers?cursor="+base64.RawURLEncoding.EncodeToString([]byte("after:"+g.filler[i].ID)), &p)
	if err != nil || len(p.Items) == pageSize && p.Items[0].ID == g.filler[i+1].ID {
		return err
	}
	return fmt.Errorf("got the wrong page after %s", g.filler[i].ID)
}

// auditPage reads a page from anywhere in the log.
func (g grown) auditPage() error {
	var p page[struct{ Seq int }]
	after := rand.N(g.entries - pageSize)
	err := g.get(fmt.Sprint("/v1/audit?cursor=", after), &p)
	if err != nil || len(p.Items) == pageSize && p.Items[0].Seq == after+1 {
		return err
	}
	return fmt.Errorf("got the wrong page after entry %d", after)
}

func (s *site) export(b *testing.B) (path, key string) {
	env := []string{"PINWARD_ADDR=" + s.url, "PINWARD_TOKEN=" + s.token}
	file, err := os.Create(filepath.Join(b.TempDir(), "audit.jsonl"))
	must(b, err)
	defer file.Close()
	export := command(env, *program, "audit", "export")
	export.Stdout = file
	must(b, export.Run())
	return file.Name(), output(b, command(env, *program, "audit", "key"))
}

// verify requires an export to pass, and returns the memory that this took.
func verify(b *testing.B, path, key string) (peak float64) {
	cmd := command(nil, *program, "audit", "verify", path, "--key", key)
	must(b, cmd.Start())
	ended := make(chan error)
	go func() { ended <- cmd.Wait() }()
	for {
		select {
		case err := <-ended:
			must(b, err)
			return peak
		case <-time.After(2 * time.Millisecond):
			peak = max(peak, peakMB(cmd.Process.Pid))
		}
	}
}
