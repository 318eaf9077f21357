package devvault

import "syscall"

// tiedToParent has the kernel end the child when this process ends. Its own
// process group keeps Ctrl-C from stopping Vault before its clients finish.
func tiedToParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
