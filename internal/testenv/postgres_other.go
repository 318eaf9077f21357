//go:build !linux

package testenv

// Outside Linux the cluster runs as the caller, and only Main or Ctrl-C ends it.

func (*cluster) confine() error { return nil }

func (*cluster) handOver(string) error { return nil }
