package host

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// count sets every counter of every device to a multiple of n.
func (h tree) count(n int) {
	h.write("proc/stat", fmt.Sprintf("cpu %d 0 %d %d %d 0 0 0 %[1]d 0\n", 20*n, 10*n, 30*n, 40*n))
	var disks, net strings.Builder
	for _, name := range []string{"sda", "sda1", "dm-0", "nvme0n1", "nvme0c0n1"} {
		fmt.Fprintf(&disks, "8 0 %s 0 0 %d 0 0 0 %d 0 0 0 0\n", name, 10*n, 20*n)
	}
	for _, name := range []string{"lo", "eth0", "eth1", "bond0", "veth7", "vf0"} {
		fmt.Fprintf(&net, "%s: %d 0 0 0 0 0 0 0 %d 0 0 0 0 0 0 0\n", name, 100*n, 300*n)
	}
	h.write("proc/diskstats", disks.String())
	h.write("proc/net/dev", "header\nheader\n"+net.String())
}

func TestLoadCountsEachByteOnceAndARestartedCounterNotAtAll(t *testing.T) {
	t.Parallel()
	h := newTree(t)
	h.write("proc/meminfo", "MemTotal: 1000 kB\nMemFree: 10 kB\nMemAvailable: 750 kB\n")
	for _, device := range []string{"block/sda", "block/nvme0n1", "block/nvme0c0n1", "class/net/eth0", "class/net/eth1", "class/net/vf0", "class/net/vf0/master"} {
		h.write("sys/"+device+"/device/uevent", "")
	}
	h.write("sys/block/nvme0c0n1/hidden", "1\n")
	h.write("sys/class/net/eth1/master/uevent", "")
	meter, start, memoryAlone := NewMeter(h.Root), time.Unix(1700000000, 0), &wire.Host{MemoryPercent: new(25.0)}

	h.count(5)
	assert.Equal(t, memoryAlone, meter.Read(start))
	h.count(7)
	assert.Equal(t, memoryAlone, meter.Read(start.Add(time.Millisecond)), "too soon for a rate")
	assert.Equal(t, &wire.Host{
		CPUPercent: new(30.0), IOWaitPercent: new(40.0), MemoryPercent: new(25.0),
		DiskReadBPS: new(2 * 10 * 512.0), DiskWriteBPS: new(2 * 20 * 512.0), NetReceiveBPS: new(200.0), NetSendBPS: new(600.0),
	}, meter.Read(start.Add(2*time.Second)))
	h.count(1)
	assert.Equal(t, memoryAlone, meter.Read(start.Add(4*time.Second)))
}
