package usage

import (
	"slices"
	"time"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// unpacker reads the columns that a packer wrote, in the same order.
type unpacker struct {
	reader
	readings []Reading
	scratch  []int64
}

// unpack appends the readings in a pack to a list.
func unpack(list []Reading, gpuID int64, packed []byte) ([]Reading, error) {
	u := unpacker{reader: reader{bytes: packed}}
	if u.bits(8) != packFormat {
		return list, errDamaged
	}
	n := u.below(mostInPack)
	all := slices.Grow(list, n)[:len(list)+n]
	u.readings, u.scratch = all[len(list):], make([]int64, 2*n)
	end := u.number()
	gaps, lengths := u.column(u.scratch[:n]), u.column(u.scratch[n:])
	for i := range u.readings {
		from := end + gaps[i]
		end = from + lengths[i]
		u.readings[i] = Reading{GPUID: gpuID, From: time.Unix(from, 0).UTC(), To: time.Unix(end, 0).UTC()}
	}
	for i, failed := range u.each() {
		u.readings[i].Failed = failed != 0
	}
	u.faults()
	var booted *time.Time
	u.optional(func(i int, at int64) {
		if booted == nil || booted.Unix() != at {
			booted = new(time.Unix(at, 0).UTC())
		}
		u.readings[i].BootedAt = booted
	})
	memory := make([]int64, n)
	u.optional(func(i int, mib int64) { memory[i], u.readings[i].MemoryUsedMiB = mib, &memory[i] })
	u.measures()
	if u.processes(); u.damaged {
		return list, errDamaged
	}
	return all, nil
}

// each reads a column that is good until the next is read.
func (u *unpacker) each() []int64 { return u.column(u.scratch[:len(u.readings)]) }

func (u *unpacker) optional(set func(i int, value int64)) {
	has, count := u.each(), 0
	for _, v := range has {
		count += int(v & 1)
	}
	values := u.column(u.scratch[len(has):][:count])
	for i, v := range has {
		if v&1 != 0 {
			set(i, values[0])
			values = values[1:]
		}
	}
}

func (u *unpacker) faults() {
	texts := make([]string, u.below(len(u.readings)+1))
	for i := range texts {
		texts[i] = u.text()
	}
	for i, pick := range u.each() {
		if pick < 0 || pick >= int64(len(texts)) {
			u.fail()
			return
		}
		u.readings[i].Fault = texts[pick]
	}
}

func (u *unpacker) measures() {
	values := make([]float32, 0, len(measures)*len(u.readings))
	for _, field := range measures {
		part := parts[u.below(len(parts))]
		u.optional(func(i int, n int64) {
			values = append(values, fromParts(n, part))
			*field(&u.readings[i]) = &values[len(values)-1]
		})
	}
}

func (u *unpacker) processes() {
	counts, total := u.each(), int64(0)
	for _, count := range counts {
		if total += min(max(count, 0), mostInPack); total >= mostInPack {
			u.fail()
			return
		}
	}
	places := make([][]int, u.below(int(total)+1))
	for place, pick := range u.column(make([]int64, total)) {
		if pick < 0 || pick >= int64(len(places)) {
			u.fail()
			return
		}
		places[pick] = append(places[pick], place)
	}
	all := make([]wire.Process, total)
	for _, own := range places {
		process := u.process()
		has, memory := u.column(make([]int64, len(own))), u.column(make([]int64, len(own)))
		for i, place := range own {
			if all[place] = process; has[i] != 0 {
				all[place].MemoryMiB = &memory[i]
			}
		}
	}
	for i, count := range counts {
		if count >= 0 {
			u.readings[i].Processes, all = all[:count:count], all[count:]
		}
	}
}

func (u *unpacker) process() wire.Process {
	p := wire.Process{PID: u.number(), System: u.number() != 0}
	if has, uid := u.number(), u.number(); has != 0 {
		p.UID = &uid
	}
	if has, start := u.number(), u.number(); has != 0 {
		p.StartedAt = new(time.Unix(start, 0).UTC())
	}
	for _, text := range textsOf(&p) {
		*text = u.text()
	}
	return p
}
