package replay

import (
	"maps"
	"slices"
	"time"
)

// Result is a replay in figures.
type Result struct {
	Figures
	// Teams are by name.
	Teams []TeamFigures
}

// TeamFigures are one team's.
type TeamFigures struct {
	Team string
	Figures
}

// Figures sum up some jobs. All but Refused are about those that ran.
type Figures struct {
	Jobs, Refused int
	// GPUSeconds leaves out redone work.
	GPUSeconds                  int64
	MeanWait, P95Wait           time.Duration
	Interrupted, BrokenPromises int
}

// tally gathers outcomes by team.
type tally map[string]*sums

type sums struct {
	Figures
	waits []time.Duration
}

func (t tally) add(o Outcome) {
	if t[o.Team] == nil {
		t[o.Team] = &sums{}
	}
	s := t[o.Team]
	if o.Refusal != nil {
		s.Refused++
		return
	}
	s.Jobs++
	s.GPUSeconds += int64(o.GPUs) * int64(seconds(o.Duration))
	s.Interrupted += min(o.Interruptions, 1)
	if o.BrokenPromise() {
		s.BrokenPromises++
	}
	s.waits = append(s.waits, o.Wait())
}

func (t tally) result() Result {
	var result Result
	var all sums
	for _, team := range slices.Sorted(maps.Keys(t)) {
		s := t[team]
		result.Teams = append(result.Teams, TeamFigures{team, s.figures()})
		all.Jobs, all.Refused, all.GPUSeconds = all.Jobs+s.Jobs, all.Refused+s.Refused, all.GPUSeconds+s.GPUSeconds
		all.Interrupted, all.BrokenPromises = all.Interrupted+s.Interrupted, all.BrokenPromises+s.BrokenPromises
		all.waits = append(all.waits, s.waits...)
	}
	result.Figures = all.figures()
	return result
}

// figures takes the 95th percentile by nearest rank.
func (s *sums) figures() Figures {
	f := s.Figures
	if n := len(s.waits); n > 0 {
		slices.Sort(s.waits)
		// In seconds, since a long log's waits overflow a Duration.
		var total float64
		for _, wait := range s.waits {
			total += wait.Seconds()
		}
		f.MeanWait, f.P95Wait = time.Duration(total/float64(n)*float64(time.Second)), s.waits[(95*n+99)/100-1]
	}
	return f
}
