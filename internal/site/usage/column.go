package usage

import (
	"math"
	"math/bits"
)

// A column is a list of whole numbers whose length its reader knows. It is written as its first number and
// the steps from each to the next, in an exponential Golomb code of the order that suits those steps. A column
// that does not change therefore takes a few bytes, and any other little more than its noise.
const (
	orderBits = 6
	// constant stands in place of the order, where every step is zero.
	constant = 1<<orderBits - 1
)

// writer writes bits, lowest first.
type writer struct {
	bytes   []byte
	pending uint64
	count   int
}

func (w *writer) bits(v uint64, n int) {
	if n > 32 {
		w.bits(v, 32)
		v, n = v>>32, n-32
	}
	w.pending |= v & (1<<n - 1) << w.count
	for w.count += n; w.count >= 8; w.count -= 8 {
		w.bytes, w.pending = append(w.bytes, byte(w.pending)), w.pending>>8
	}
}

func (w *writer) finish() []byte {
	w.bits(0, 7)
	return w.bytes
}

// golomb writes, in unary, by how many bits v is longer than the order, and then those of its bits that this leaves open.
func (w *writer) golomb(v uint64, order int) {
	extra := bits.Len64(v >> order)
	w.bits(0, extra)
	w.bits(1, 1)
	w.bits(v, order+max(extra-1, 0))
}

// zigzag makes small numbers of either sign small.
func zigzag(v int64) uint64 { return uint64(v<<1 ^ v>>63) }

func (w *writer) number(v int64) { w.golomb(zigzag(v), 4) }

func (w *writer) text(s string) {
	w.number(int64(len(s)))
	for i := range len(s) {
		w.bits(uint64(s[i]), 8)
	}
}

func (w *writer) column(values []int64) {
	if len(values) > 0 {
		w.number(values[0])
	}
	if len(values) < 2 {
		return
	}
	var lengths [65]int
	longest := 0
	for i, v := range values[1:] {
		length := bits.Len64(zigzag(v - values[i]))
		lengths[length]++
		longest = max(longest, length)
	}
	best, least := constant, math.MaxInt
	for order := range min(longest, constant) {
		cost := 0
		for length, steps := range lengths[:longest+1] {
			cost += steps * (order + max(1, 2*(length-order)))
		}
		if cost < least {
			best, least = order, cost
		}
	}
	w.bits(uint64(best), orderBits)
	for i := 1; i < len(values) && best != constant; i++ {
		w.golomb(zigzag(values[i]-values[i-1]), best)
	}
}

// reader reads what a writer wrote. Once it has met anything else it is damaged, and gives zeros.
type reader struct {
	bytes   []byte
	pending uint64
	count   int
	damaged bool
}

func (r *reader) fill() {
	for ; r.count <= 56 && len(r.bytes) > 0; r.count += 8 {
		r.pending, r.bytes = r.pending|uint64(r.bytes[0])<<r.count, r.bytes[1:]
	}
}

func (r *reader) fail() { *r = reader{damaged: true} }

func (r *reader) bits(n int) uint64 {
	if n > 32 {
		return r.bits(32) | r.bits(n-32)<<32
	}
	if r.count < n {
		if r.fill(); r.count < n {
			r.fail()
			return 0
		}
	}
	v := r.pending & (1<<n - 1)
	r.pending, r.count = r.pending>>n, r.count-n
	return v
}

func (r *reader) golomb(order int) uint64 {
	extra := 0
	for r.pending == 0 {
		if len(r.bytes) == 0 {
			r.fail()
			return 0
		}
		extra, r.count = extra+r.count, 0
		r.fill()
	}
	zeros := bits.TrailingZeros64(r.pending)
	extra, r.pending, r.count = extra+zeros, r.pending>>(zeros+1), r.count-zeros-1
	if extra == 0 {
		return r.bits(order)
	}
	open := order + extra - 1
	return r.bits(open) | 1<<open
}

func unzigzag(v uint64) int64 { return int64(v>>1) ^ -int64(v&1) }

func (r *reader) number() int64 { return unzigzag(r.golomb(4)) }

// below reads a number that counts or picks something.
func (r *reader) below(limit int) int {
	n := r.number()
	if n < 0 || n >= int64(limit) {
		r.fail()
		return 0
	}
	return int(n)
}

func (r *reader) text() string {
	text := make([]byte, r.below(len(r.bytes)+9))
	for i := range text {
		text[i] = byte(r.bits(8))
	}
	return string(text)
}

// column fills values.
func (r *reader) column(values []int64) []int64 {
	if len(values) > 0 {
		values[0] = r.number()
	}
	if len(values) < 2 {
		return values
	}
	order := int(r.bits(orderBits))
	for i := 1; i < len(values); i++ {
		if values[i] = values[i-1]; order != constant {
			values[i] += unzigzag(r.golomb(order))
		}
	}
	return values
}
