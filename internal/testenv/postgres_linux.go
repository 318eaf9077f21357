package testenv

import (
	"fmt"
	"os"
	"syscall"
)

// nobody is the user and group that run PostgreSQL, which refuses to be root.
const nobody = 65534

// confine ties the cluster's processes to the test binary and, under root,
// has them run as nobody.
func (c *cluster) confine() error {
	c.attr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() != 0 {
		return nil
	}
	c.attr.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	if err := c.handOver(c.dir); err != nil {
		return err
	}
	if err := c.command("initdb", "--version").Run(); err != nil {
		return fmt.Errorf("PostgreSQL runs as the user nobody, who must be able to reach %s and %s: %w", c.bin, c.dir, err)
	}
	return nil
}

// handOver gives a file to the user that runs the cluster.
func (c *cluster) handOver(path string) error {
	if c.attr.Credential == nil {
		return nil
	}
	return os.Chown(path, nobody, nobody)
}
