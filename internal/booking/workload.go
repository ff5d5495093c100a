package booking

import (
	"slices"
	"strings"

	"github.com/berth-gpu/berth/internal/core/problem"
)

// Workload is the kind of work that a booking is for. It is empty if the owner
// has not said, and has no bearing on when the booking starts or what it costs.
type Workload string

// The kinds of work.
const (
	Training        Workload = "training"
	FineTuning      Workload = "fine_tuning"
	BatchInference  Workload = "batch_inference"
	OnlineInference Workload = "online_inference"
	Evaluation      Workload = "evaluation"
	Development     Workload = "development"
)

// Workloads are all kinds, in the order in which they are offered.
var Workloads = []Workload{Training, FineTuning, BatchInference, OnlineInference, Evaluation, Development}

// Words is the kind as it stands in a sentence.
func (w Workload) Words() string {
	if w == FineTuning {
		return "fine-tuning"
	}
	return strings.ReplaceAll(string(w), "_", " ")
}

// parseWorkload also takes a kind's words, in any letter case.
func parseWorkload(text string) (Workload, error) {
	w := Workload(strings.NewReplacer("-", "_", " ", "_").Replace(strings.ToLower(strings.TrimSpace(text))))
	if w != "" && !slices.Contains(Workloads, w) {
		return "", problem.Field("workload", "must be training, fine_tuning, batch_inference, online_inference, evaluation or development, not %.40q", text)
	}
	return w, nil
}
