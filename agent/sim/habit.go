package sim

// Habit is how a booking's holder uses it.
type Habit int

// A booking has one habit, the same on all its nodes.
const (
	Works       Habit = iota
	NeverStarts       // runs nothing
	HoldsMemory       // has a process that does no work
	UsesOneGPU        // works on its first GPU of each node, and leaves the rest empty
	Small             // needs under 9 GB and little of the GPU: a MIG slice would do
	Starved           // mostly waits for the disk, as its node's I/O wait shows
	Overruns          // works on for three to eight minutes after its end
	Intruded          // works, and after a minute Config.Intruder joins it on its first GPU of each node
)

type share struct {
	habit Habit
	of    float64
}

var (
	idleShares   = []share{{NeverStarts, 0.1}, {HoldsMemory, 0.1}}
	variedShares = []share{
		{NeverStarts, 0.1}, {HoldsMemory, 0.1}, {UsesOneGPU, 0.08}, {Small, 0.08}, {Starved, 0.06}, {Overruns, 0.08}, {Intruded, 0.04},
	}
)

// WorksOrIdles is a Config.Habit under which a fifth of all bookings sit idle, and the rest work.
func WorksOrIdles(bookingID string) Habit { return draw(bookingID, idleShares) }

// Varied is a Config.Habit under which every habit occurs, and about half of all bookings simply work.
func Varied(bookingID string) Habit { return draw(bookingID, variedShares) }

func draw(bookingID string, shares []share) Habit {
	throw := dice(bookingID).Float64()
	for _, s := range shares {
		if throw -= s.of; throw < 0 {
			return s.habit
		}
	}
	return Works
}
