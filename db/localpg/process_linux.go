package localpg

import "os/exec"

// startTied starts cmd so that the kernel tells it to stop when this process ends.
func startTied(cmd *exec.Cmd) (untie func(), err error) {
	cmd.SysProcAttr.Pdeathsig = fastShutdown
	return func() {}, cmd.Start()
}
