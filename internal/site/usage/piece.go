package usage

import (
	"iter"
	"slices"

	"github.com/berth-gpu/berth/internal/core/period"
)

// Piece is an interval in which one reading counts, or none covers the GPU.
type Piece struct {
	period.Interval
	// Reading is nil in a gap. Next is then the reading that ends the gap, if one does.
	Reading, Next *Reading
}

// Pieces cuts an interval where the reading that counts changes. The readings
// are one GPU's, in order of their beginning.
func Pieces(readings []Reading, during period.Interval) iter.Seq[Piece] {
	return func(yield func(Piece) bool) {
		var covering []*Reading
		for at, ahead := during.From, readings; at.Before(during.To); {
			for ; len(ahead) > 0 && !ahead[0].From.After(at); ahead = ahead[1:] {
				covering = append(covering, &ahead[0])
			}
			covering = slices.DeleteFunc(covering, func(r *Reading) bool { return !r.To.After(at) })

			piece := Piece{Interval: period.Interval{From: at, To: during.To}}
			if len(ahead) > 0 {
				piece.Next = &ahead[0]
				piece.Interval = piece.Intersect(period.Interval{From: at, To: piece.Next.From})
			}
			if len(covering) > 0 {
				piece.Reading, piece.Next = slices.MaxFunc(covering, precedence), nil
				piece.Interval = piece.Intersect(period.Interval{From: at, To: piece.Reading.To})
			}
			if !yield(piece) {
				return
			}
			at = piece.To
		}
	}
}
