package nvml

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"syscall"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// DefaultLibrary is found by the dynamic loader wherever the driver put it.
const DefaultLibrary = "libnvidia-ml.so.1"

// Serve is the whole life of a Source's child: it answers with readings from the library
// at path. It returns when the parent is gone, even if a call is stuck; the process must then exit.
func Serve(path string) error {
	// One goroutine works here, on little data: keep the runtime as small.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(25)
	syscall.CloseOnExec(answerFD) // NVML runs nvidia-modprobe
	answers := json.NewEncoder(os.NewFile(answerFD, "answers"))
	asked := make(chan struct{}, 1)
	done := make(chan error, 2)
	go func() {
		for in := bufio.NewScanner(os.Stdin); in.Scan(); {
			asked <- struct{}{}
		}
		done <- nil
	}()
	go func() {
		lib, driver := open(path)
		for range asked {
			r := reading{Driver: driver}
			if driver.State == wire.DriverOK {
				r = lib.read()
			}
			if err := answers.Encode(r); err != nil {
				done <- fmt.Errorf("answer the agent: %w", err)
				return
			}
		}
	}()
	return <-done
}
