// Package spool keeps the reports that the portal has not taken yet, oldest first.
//
// Each report is one numbered file, so a write that a crash tears costs that report alone.
package spool

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

const (
	// block is what a file system gives even the smallest file.
	block = 4096
	// memoryLimit bounds the reports that are on no disk.
	memoryLimit = 8 << 20
	// batchBytes keeps the agent small while it catches up.
	batchBytes = 512 << 10
)

// Spool is safe for concurrent use.
type Spool struct {
	dir   string
	limit int64
	log   *slog.Logger
	added chan struct{}

	mu       sync.Mutex
	slots    []slot // by rising number
	next     uint64
	size     int64
	inMemory int64
	dropped  int // since the portal last took any
	diskDown bool
}

type slot struct {
	number uint64
	size   int64
	data   []byte // only of a report that is not on disk
}

// Entry is a report with its place in the spool.
type Entry struct {
	wire.Report
	number uint64
}

// Open takes up the reports that dir holds, and keeps them within limit bytes. Without a dir, reports stay in memory.
func Open(dir string, limit int64, log *slog.Logger) (*Spool, error) {
	s := &Spool{dir: dir, limit: limit, log: log, added: make(chan struct{}, 1)}
	if dir == "" {
		return s, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	files, err := os.ReadDir(dir) // sorted by name, and so by number
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		number, err := strconv.ParseUint(strings.TrimSuffix(file.Name(), ".json"), 10, 64)
		if err != nil || file.Name() != fileName(number) {
			continue
		}
		if info, err := file.Info(); err == nil {
			s.keep(slot{number: number, size: onDisk(info.Size())})
		}
	}
	if len(s.slots) > 0 {
		log.Info("reports from before the start wait for the portal", "reports", len(s.slots))
	}
	return s, nil
}

// Added gets a value after each Add, unless one is waiting already.
func (s *Spool) Added() <-chan struct{} { return s.added }

// Add keeps r, in memory if the disk will not. When the spool is full the oldest reports give way.
func (s *Spool) Add(r wire.Report) {
	data, err := json.Marshal(r)
	if err != nil {
		s.log.Error("cannot encode a report; dropping it", "from", r.From, "cause", err)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.write(s.next, data) {
		s.keep(slot{number: s.next, size: onDisk(int64(len(data)))})
	} else {
		s.keep(slot{number: s.next, size: int64(len(data)), data: data})
	}
	select {
	case s.added <- struct{}{}:
	default:
	}
}

func (s *Spool) write(number uint64, data []byte) bool {
	if s.dir == "" {
		return false
	}
	err := os.MkdirAll(s.dir, 0o700)
	if err == nil {
		err = os.WriteFile(s.path(number), data, 0o600)
	}
	if err != nil {
		_ = os.Remove(s.path(number))
		if !s.diskDown {
			s.log.Warn("cannot write to the spool; keeping reports in memory", "cause", err)
		}
	}
	s.diskDown = err != nil
	return err == nil
}

// keep never drops the newest report.
func (s *Spool) keep(newest slot) {
	s.slots, s.next = append(s.slots, newest), newest.number+1
	s.size += newest.size
	s.inMemory += int64(len(newest.data))
	for s.size > s.limit || s.inMemory > memoryLimit {
		oldest := 0
		if s.size <= s.limit {
			oldest = slices.IndexFunc(s.slots, func(x slot) bool { return x.data != nil })
		}
		if oldest == len(s.slots)-1 {
			return
		}
		if s.dropped++; s.dropped == 1 {
			s.log.Warn("the spool is full; dropping the oldest reports", "kept", len(s.slots)-1)
		}
		s.discard(oldest)
	}
}

// Oldest returns up to n reports and keeps them; all says that no others wait. A damaged file is dropped on the way.
func (s *Spool) Oldest(n int) (batch []Entry, all bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for size := 0; len(batch) < min(n, len(s.slots)) && size < batchBytes; {
		at := s.slots[len(batch)]
		data := at.data
		if data == nil {
			// Too many open files, say, is nothing against the report.
			if data, err = os.ReadFile(s.path(at.number)); mayPass(err) {
				return nil, false, fmt.Errorf("cannot read the spool: %w", err)
			}
		}
		entry := Entry{number: at.number}
		if err := cmp.Or(err, json.Unmarshal(data, &entry.Report)); err != nil {
			s.log.Warn("a spooled report is damaged; dropping it", "file", s.path(at.number), "cause", err)
			s.discard(len(batch))
		} else {
			batch, size = append(batch, entry), size+len(data)
		}
		err = nil
	}
	return batch, len(batch) == len(s.slots), nil
}

func mayPass(err error) bool {
	errno, ok := errors.AsType[syscall.Errno](err)
	return ok && (errno.Temporary() || errno == syscall.ENOMEM)
}

// Remove goes by identity, not by place: some may have given way while they were being sent.
func (s *Spool) Remove(done ...Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, entry := range done {
		if i, ok := slices.BinarySearchFunc(s.slots, entry.number, func(x slot, n uint64) int { return cmp.Compare(x.number, n) }); ok {
			s.discard(i)
		}
	}
	if s.dropped > 0 {
		s.log.Warn("reports were lost while the spool was full", "reports", s.dropped)
		s.dropped = 0
	}
}

// Len is how many reports wait.
func (s *Spool) Len() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.slots)
}

func (s *Spool) discard(i int) {
	gone := s.slots[i]
	if gone.data == nil {
		_ = os.Remove(s.path(gone.number)) // at worst it is sent twice, which the portal allows
	}
	s.size -= gone.size
	s.inMemory -= int64(len(gone.data))
	if i == 0 {
		s.slots[0], s.slots = slot{}, s.slots[1:]
		return
	}
	s.slots = slices.Delete(s.slots, i, i+1)
}

func (s *Spool) path(number uint64) string { return filepath.Join(s.dir, fileName(number)) }

func fileName(number uint64) string { return fmt.Sprintf("%020d.json", number) }

func onDisk(size int64) int64 { return max(1, (size+block-1)/block) * block }
