package devvault

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
)

var errExited = errors.New("vault exited")

// launch makes one attempt at starting a server.
func launch(ctx context.Context, program string) (*Server, error) {
	addr, err := freeAddress()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(program, "server", "-dev", "-dev-no-store-token", "-dev-listen-address="+addr, "-log-level=error")
	// The caller's VAULT_ settings are meant for some other Vault.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "VAULT_") })
	output, stop, err := spawn(cmd)
	if err != nil {
		return nil, err
	}

	s := &Server{Addr: "http://" + addr, stop: stop}
	keep := context.AfterFunc(ctx, stop)
	err = s.readBanner(output)
	go io.Copy(io.Discard, output) //nolint:errcheck // only keeps Vault from blocking on its log
	if !keep() {
		err = ctx.Err()
	}
	if err != nil {
		stop()
		return nil, err
	}
	return s, nil
}

// readBanner takes the keys that Vault prints once it is unsealed and serving.
func (s *Server) readBanner(output io.Reader) error {
	var last string
	for lines := bufio.NewScanner(output); lines.Scan(); {
		line := strings.TrimSpace(lines.Text())
		if key, ok := strings.CutPrefix(line, "Unseal Key: "); ok {
			s.unsealKey = key
		} else if token, ok := strings.CutPrefix(line, "Root Token: "); ok {
			s.RootToken = token
			return nil
		} else if line != "" {
			last = line
		}
	}
	return fmt.Errorf("%w: %s", errExited, last)
}

// spawn starts cmd and returns its output, which ends when cmd does.
func spawn(cmd *exec.Cmd) (output io.Reader, stop func(), err error) {
	r, w := io.Pipe()
	cmd.Stdout, cmd.Stderr = w, w
	cmd.SysProcAttr = tiedToParent()

	started, exited := make(chan error), make(chan struct{})
	go func() {
		// Linux ties a child to the thread that started it, not to the process.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		defer close(exited)
		err := cmd.Start()
		started <- err
		if err == nil {
			w.CloseWithError(cmd.Wait())
		}
	}()
	if err := <-started; err != nil {
		return nil, nil, err
	}
	return r, sync.OnceFunc(func() {
		_ = cmd.Process.Kill() // fails only when it has already exited
		r.Close()
		<-exited
	}), nil
}

func freeAddress() (string, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	defer l.Close()
	return l.Addr().String(), nil
}
