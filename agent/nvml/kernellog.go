package nvml

import (
	"errors"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// xidRecord takes only priorities below 8, the kernel's own, which no program can write.
var xidRecord = regexp.MustCompile(`(?m)^[0-7],[^;\n]*;NVRM: Xid \((?:PCI:)?([0-9a-fA-F]+:[0-9a-fA-F]+:[0-9a-fA-F]+)[^)\n]*\)[^:\n]*: (\d+)`)

// kernelLog follows the Xids that the driver logs. They include those that NVML does not
// pass on, as from a card that is lost. Where the log may not be read, there are none.
type kernelLog struct {
	path   string // the host's own log if empty
	opened bool
	fd     int
	buffer []byte
}

// take returns the Xids logged since the first call and not yet returned, by bus.
func (k *kernelLog) take() map[string][]int {
	if !k.opened && !k.open() {
		return nil
	}
	const maxRecords = 4096
	xids := map[string][]int{}
	for range maxRecords {
		n, err := syscall.Read(k.fd, k.buffer)
		if errors.Is(err, syscall.EPIPE) {
			continue // some records were overwritten before they were read
		}
		if n <= 0 {
			break
		}
		for _, match := range xidRecord.FindAllSubmatch(k.buffer[:n], -1) {
			bus := strings.ToLower(string(match[1]))
			if xid, err := strconv.Atoi(string(match[2])); err == nil && !slices.Contains(xids[bus], xid) {
				xids[bus] = append(xids[bus], xid)
			}
		}
	}
	return xids
}

// open skips what is logged already: a card may have been reset since.
func (k *kernelLog) open() bool {
	path := k.path
	if path == "" {
		if _, err := os.Stat("/proc/driver/nvidia"); err != nil {
			return false // without the kernel module, nothing logs Xids
		}
		path = "/dev/kmsg"
	}
	// An os.File would wait for the next record.
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
	if err != nil {
		return false
	}
	if _, err := syscall.Seek(fd, 0, io.SeekEnd); err != nil {
		_ = syscall.Close(fd)
		return false
	}
	const longestRecord = 8192
	k.fd, k.opened, k.buffer = fd, true, make([]byte, longestRecord)
	return true
}

func (k *kernelLog) close() {
	if k.opened {
		_ = syscall.Close(k.fd)
		k.opened = false
	}
}
