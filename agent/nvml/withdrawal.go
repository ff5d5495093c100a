package nvml

import (
	"log/slog"

	"github.com/berth-gpu/berth/agent/state"
)

// withdrawals outlast the agent, since the driver announces an Xid only once. Else
// a restart, as for an upgrade, would offer a faulty card again.
type withdrawals struct {
	Boot   string                `json:"boot"`
	ByCard map[string]withdrawal `json:"cards"` // by UUID

	file state.File[withdrawals] // has no folder unless they are to be kept
	log  *slog.Logger
}

type withdrawal struct {
	Fault string `json:"fault"`
	// Millijoules is the card's last count. A lower one shows that the driver has been reloaded since.
	Millijoules *uint64 `json:"millijoules,omitempty"`
}

func withdrawalsFile(stateDir string) state.File[withdrawals] {
	return state.File[withdrawals]{Dir: stateDir, Name: "withdrawals.json"}
}

// Recall takes up the withdrawals that an agent has left in stateDir since the host
// was started. It writes nothing. Call it, or Keep, before the first Sample.
func (s *Source) Recall(stateDir string) error {
	saved, err := withdrawalsFile(stateDir).Load()
	if saved.Boot == s.node.withdrawals.Boot && saved.ByCard != nil {
		s.node.withdrawals.ByCard = saved.ByCard
	}
	return err
}

// Keep is Recall, and from then on leaves the withdrawals there for the next agent.
func (s *Source) Keep(stateDir string, log *slog.Logger) {
	if err := s.Recall(stateDir); err != nil {
		log.Warn("cannot read which GPUs were withdrawn; offering them again", "cause", err)
	}
	s.node.withdrawals.file, s.node.withdrawals.log = withdrawalsFile(stateDir), log
}

// historyOf begins the history of a card that this agent has not seen yet.
func (w *withdrawals) historyOf(uuid string) *history {
	return &history{withdrawal: w.ByCard[uuid].Fault, millijoules: w.ByCard[uuid].Millijoules}
}

// note writes only when a card is withdrawn or comes back.
func (w *withdrawals) note(uuid string, h *history) {
	changed := w.ByCard[uuid].Fault != h.withdrawal
	if h.withdrawal == "" {
		delete(w.ByCard, uuid)
	} else {
		w.ByCard[uuid] = withdrawal{h.withdrawal, h.millijoules}
	}
	if changed {
		w.save()
	}
}

// close keeps the newest counts, against which a reload shows for longest.
func (w *withdrawals) close() {
	if len(w.ByCard) > 0 {
		w.save()
	}
}

func (w *withdrawals) save() {
	if err := w.file.Save(*w); err != nil {
		w.log.Warn("cannot note which GPUs are withdrawn; a restart may offer them again", "cause", err)
	}
}
