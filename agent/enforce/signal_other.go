//go:build !linux

package enforce

import "errors"

func signalIf(int, string, func() error) error { return CheckKernel() }

// CheckKernel fails: only Linux has pidfds.
func CheckKernel() error { return errors.New("signalling processes takes Linux") }
