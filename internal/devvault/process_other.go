//go:build !linux

package devvault

import "syscall"

// tiedToParent has nothing to offer here: only Stop or Ctrl-C ends the child.
func tiedToParent() *syscall.SysProcAttr { return nil }
