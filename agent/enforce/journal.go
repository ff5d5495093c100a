package enforce

import (
	"log/slog"
	"time"

	"github.com/berth-gpu/berth/agent/state"
	"github.com/berth-gpu/berth/internal/protocol/wire"
)

// stepLifetime is how long a step is remembered after its order last stood.
const stepLifetime = 24 * time.Hour

// step is one thing that an order asks for.
type step struct {
	Order   string          `json:"order"`
	Process wire.ProcessRef `json:"process,omitzero"`
	Signal  string          `json:"signal,omitempty"`
}

type outcome struct {
	done     bool
	declined string // the reason last reported
	// since is when a grace begins: when the step was done, or when its order
	// stood again after it was withdrawn or the agent restarted.
	since time.Time
	stood time.Time
	round int
}

// journal remembers steps. A round is one answer of the portal.
type journal struct {
	file  state.File[[]step]
	log   *slog.Logger
	steps map[step]*outcome
	round int
}

func openJournal(cfg Config) *journal {
	j := &journal{log: cfg.Log, steps: map[step]*outcome{}, round: 2} // so that round 0 is not the last one
	j.file = state.File[[]step]{Dir: cfg.StateDir, Name: "orders.json"}
	done, err := j.file.Load()
	if err != nil {
		j.log.Warn("cannot read which orders were carried out; those that stand will be repeated", "cause", err)
	}
	for _, s := range done {
		j.steps[s] = &outcome{done: true, stood: cfg.Now()}
	}
	return j
}

// meet notes that s stands in this round.
func (j *journal) meet(s step, now time.Time) *outcome {
	o := j.steps[s]
	if o == nil {
		o = &outcome{}
		j.steps[s] = o
	}
	if o.round < j.round-1 {
		o.since = now
	}
	o.round, o.stood = j.round, now
	return o
}

func (j *journal) finish(o *outcome, now time.Time) {
	o.done, o.since = true, now
	if err := j.save(); err != nil {
		j.log.Warn("cannot note that an order was carried out; a restart may repeat it", "cause", err)
	}
}

func (j *journal) endRound(now time.Time) {
	for s, o := range j.steps {
		if o.round != j.round && now.Sub(o.stood) > stepLifetime {
			delete(j.steps, s)
		}
	}
	j.round++
}

func (j *journal) save() error {
	var done []step
	for s, o := range j.steps {
		if o.done {
			done = append(done, s)
		}
	}
	return j.file.Save(done)
}
