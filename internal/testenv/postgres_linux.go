package testenv

import (
	"io/fs"
	"os"
	"path/filepath"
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
	_, err := os.Stat(filepath.Join(c.bin, "..", "conda-meta"))
	if err == nil && c.command("initdb", "--version").Run() != nil {
		return c.copyInstallation()
	}
	return nil
}

// handOver gives a file to the user that runs the cluster.
func (c *cluster) handOver(path string) error {
	if c.attr.Credential == nil {
		return nil
	}
	return os.Lchown(path, nobody, nobody)
}

// copyInstallation brings within nobody's reach a conda environment that sits
// where only root may look, such as a clone under /root.
func (c *cluster) copyInstallation() error {
	from, to := filepath.Dir(c.bin), filepath.Join(c.dir, "installation")
	if err := os.CopyFS(to, os.DirFS(from)); err != nil {
		return err
	}
	c.bin = filepath.Join(to, filepath.Base(c.bin))
	return filepath.WalkDir(to, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return c.handOver(path)
	})
}
