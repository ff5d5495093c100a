package usage

import (
	"errors"
	"math"
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// A pack is some readings of one GPU, field by field in columns, with nothing lost. Each text and each process is in it once.
// It begins with its format. Packs outlive an upgrade, so a change needs a new number, and the old one must still be read.
const packFormat = 1

// mostInPack is more readings, or processes, than an hour can have. It keeps a damaged pack from asking for all memory.
const mostInPack = 1 << 22

var errDamaged = errors.New("a pack of readings is damaged, or is of a newer release")

// measures are the fields of a reading that have fractions.
var measures = []func(*Reading) **float32{
	func(r *Reading) **float32 { return &r.Utilization },
	func(r *Reading) **float32 { return &r.SMActivity },
	func(r *Reading) **float32 { return &r.PowerW },
	func(r *Reading) **float32 { return &r.EnergyJ },
	func(r *Reading) **float32 { return &r.TemperatureC },
	func(r *Reading) **float32 { return &r.IOWaitPercent },
}

// parts are the fractions of a unit in which a measure may be counted. With the last, it is written as its bits.
var parts = []float64{1, 10, 100, 1000, 0}

func toParts(v float32, part float64) int64 {
	if part == 0 {
		return int64(math.Float32bits(v))
	}
	return int64(math.Round(float64(v) * part))
}

func fromParts(n int64, part float64) float32 {
	if part == 0 {
		return math.Float32frombits(uint32(n))
	}
	return float32(float64(n) / part)
}

// packer writes the columns of some readings.
type packer struct {
	writer
	readings        []Reading
	scratch, values []int64
}

func pack(readings []Reading) []byte {
	p := packer{writer: writer{bytes: make([]byte, 0, 160+10*len(readings))}, readings: readings}
	p.scratch, p.values = make([]int64, len(readings)), make([]int64, 0, len(readings))
	p.bits(packFormat, 8)
	p.number(int64(len(readings)))
	// Each beginning is counted from the end before it, which it mostly is.
	p.number(readings[0].From.Unix())
	end := readings[0].From.Unix()
	p.each(func(r *Reading) (gap int64) {
		gap, end = r.From.Unix()-end, r.To.Unix()
		return gap
	})
	p.each(func(r *Reading) int64 { return r.To.Unix() - r.From.Unix() })
	p.each(func(r *Reading) int64 { return flag(r.Failed) })
	p.faults()
	p.optional(func(r *Reading) (int64, bool) { return unix(r.BootedAt) })
	p.optional(func(r *Reading) (int64, bool) { return known(r.MemoryUsedMiB) })
	for _, field := range measures {
		p.measure(field)
	}
	p.processes()
	return p.finish()
}

func flag(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

func known(v *int64) (int64, bool) {
	if v == nil {
		return 0, false
	}
	return *v, true
}

func unix(t *time.Time) (int64, bool) {
	if t == nil {
		return 0, false
	}
	return t.Unix(), true
}

func (p *packer) each(value func(*Reading) int64) {
	for i := range p.readings {
		p.scratch[i] = value(&p.readings[i])
	}
	p.column(p.scratch)
}

// optional writes which readings have a value, and then the values.
func (p *packer) optional(value func(*Reading) (int64, bool)) {
	p.values = p.values[:0]
	p.each(func(r *Reading) int64 {
		v, ok := value(r)
		if ok {
			p.values = append(p.values, v)
		}
		return flag(ok)
	})
	p.column(p.values)
}

func (p *packer) faults() {
	var texts []string
	for i := range p.readings {
		if fault := p.readings[i].Fault; !slices.Contains(texts, fault) {
			texts = append(texts, fault)
		}
	}
	p.number(int64(len(texts)))
	for _, text := range texts {
		p.text(text)
	}
	p.each(func(r *Reading) int64 { return int64(slices.Index(texts, r.Fault)) })
}

// measure counts a field in the largest parts that lose nothing.
func (p *packer) measure(field func(*Reading) **float32) {
	finest := slices.IndexFunc(parts, func(part float64) bool {
		for i := 0; i < len(p.readings) && part != 0; i++ {
			if v := *field(&p.readings[i]); v != nil && fromParts(toParts(*v, part), part) != *v {
				return false
			}
		}
		return true
	})
	p.number(int64(finest))
	p.optional(func(r *Reading) (int64, bool) {
		if v := *field(r); v != nil {
			return toParts(*v, parts[finest]), true
		}
		return 0, false
	})
}

// processes writes how many each reading has, each distinct one, which of those the readings have, and each one's memory.
func (p *packer) processes() {
	var distinct []*wire.Process
	var picks []int64
	var hasMemory, memory [][]int64
	byPID := map[int64][]int{}
	p.each(func(r *Reading) int64 {
		for i := range r.Processes {
			process := &r.Processes[i]
			namesakes, n := byPID[process.PID], len(distinct)
			if at := slices.IndexFunc(namesakes, func(n int) bool { return SameProcess(distinct[n], process) }); at >= 0 {
				n = namesakes[at]
			} else {
				distinct, byPID[process.PID] = append(distinct, process), append(namesakes, n)
				hasMemory, memory = append(hasMemory, nil), append(memory, nil)
			}
			mib, ok := known(process.MemoryMiB)
			picks, hasMemory[n], memory[n] = append(picks, int64(n)), append(hasMemory[n], flag(ok)), append(memory[n], mib)
		}
		return int64(len(r.Processes)) - flag(r.Processes == nil)
	})
	p.number(int64(len(distinct)))
	p.column(picks)
	for n, process := range distinct {
		p.process(process)
		p.column(hasMemory[n])
		p.column(memory[n])
	}
}

func textsOf(p *wire.Process) [8]*string {
	return [...]*string{&p.User, &p.Exe, (*string)(&p.Method), &p.Key, &p.Container, &p.Pod, &p.SlurmJob, &p.Booking}
}

func (p *packer) process(process *wire.Process) {
	uid, hasUID := known(process.UID)
	start, hasStart := unix(process.StartedAt)
	for _, n := range []int64{process.PID, flag(process.System), flag(hasUID), uid, flag(hasStart), start} {
		p.number(n)
	}
	for _, text := range textsOf(process) {
		p.text(*text)
	}
}

// SameProcess reports whether two reports say the same of a process, but for its memory.
func SameProcess(a, b *wire.Process) bool {
	x, y := *a, *b
	x.UID, x.StartedAt, x.MemoryMiB = y.UID, y.StartedAt, y.MemoryMiB
	return x == y && (a.UID == b.UID || a.UID != nil && b.UID != nil && *a.UID == *b.UID) &&
		(a.StartedAt == b.StartedAt || a.StartedAt != nil && b.StartedAt != nil && a.StartedAt.Equal(*b.StartedAt))
}
