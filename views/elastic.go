package views

import (
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/planning/elastic"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/views/ui"
)

// ElasticPage answers "how many nodes does this pool want, and why?".
type ElasticPage struct {
	// Pool is the one of Pools that is shown.
	Pools []elastic.Pool
	Pool  elastic.Pool
	// Others could be made elastic.
	Others    []fleet.Stock
	Decisions []elastic.Decision
	// Older is where the next decisions begin; zero if there are none.
	Older    int64
	Rejected ui.Form
}

var elasticMarks = map[elastic.State]struct {
	mark ui.Mark
	word string
}{
	elastic.InService: {ui.MarkWorking, "In service"}, elastic.OutOfService: {ui.MarkFailed, "Out of service"},
	elastic.Draining: {ui.MarkWaiting, "Draining"}, elastic.Removable: {ui.MarkOpen, "May be removed"},
	elastic.Recalled: {ui.MarkPlanned, "Recalled"}, elastic.Leaving: {ui.MarkStruck, "Being removed"},
}

func (p ElasticPage) figures(f ui.Frame) []ui.Figure {
	pool, d := p.Pool, p.Pool.Demand
	wanted := ui.Figure{Label: "Nodes wanted", Value: ui.Number(pool.Wanted), Note: fmt.Sprintf("Between %d and %d", pool.Policy.Min, pool.Policy.Max), URL: "#why"}
	if pool.Lull != nil {
		wanted.Note = fmt.Sprintf("Falls to %d at %s", pool.Lull.Peak, f.Moment(pool.Lull.Since.Add(pool.Policy.Patience())))
	} else if d.Needed() > pool.Policy.Max {
		wanted.Tone, wanted.Note = ui.Warn, fmt.Sprintf("At its maximum; %d are needed", d.Needed())
	}
	serving := ui.Figure{Label: "In service", Value: ui.Number(pool.Serving()), Note: "As many as are wanted", URL: "#nodes"}
	if short := pool.Wanted - pool.Serving(); short > 0 {
		serving.Tone, serving.Note = ui.Warn, fmt.Sprintf("%d for the autoscaler to start", short)
	} else if short < 0 {
		serving.Note = fmt.Sprintf("%d cannot be drained now", -short)
	}
	waiting := ui.Figure{Label: "Waiting for nodes", Value: ui.Number(d.Counted), Unit: "of " + ui.Count(d.Waiting, "booking"), Note: "No wait that a node would end", URL: "/queue"}
	if d.Counted > 0 {
		waiting.Note = "The oldest for " + ui.Roughly(time.Duration(d.OldestWait)*time.Second)
	} else if d.Waiting == 0 {
		waiting.Unit, waiting.Note = "", "Nobody waits"
	}
	return []ui.Figure{wanted, serving, waiting, {
		Label: "May be removed", Value: ui.Number(len(pool.Named(elastic.Removable))),
		Note: fmt.Sprintf("%d still draining", len(pool.Named(elastic.Draining))), URL: "#nodes",
	}}
}

// elasticTerm is a row of the sum that gives the nodes wanted.
type elasticTerm struct {
	label, about string
	nodes        int
}

// terms add up to the nodes wanted. Those that only correct the sum are left out at zero.
func (p ElasticPage) terms() []elasticTerm {
	d, policy := p.Pool.Demand, p.Pool.Policy
	terms := []elasticTerm{
		{"Running work", "Borrowed runs do not count", d.Running},
		{"Coming promises", "On other nodes, within " + ui.Roughly(policy.LeadTime), d.Promised},
		{"The queue", "For " + ui.Count(d.CountedGPUs, "GPU") + " that more nodes would start", d.ForQueue},
		{"Warm reserve", "Ready for the next request", policy.Reserve},
	}
	called := d.Needed() + policy.Reserve
	for _, term := range []elasticTerm{
		{"A refused request", "It was larger than the pool", d.Needed() - d.Running - d.Promised - d.ForQueue},
		{"Up to the minimum", "", max(0, policy.Min-called)},
		{"Down to the maximum", "", min(0, policy.Max-called)},
		{"Cool-down", "Kept until fewer have done for " + ui.Roughly(policy.Patience()), p.Pool.Wanted - min(max(called, policy.Min), policy.Max)},
	} {
		if term.nodes != 0 {
			terms = append(terms, term)
		}
	}
	return terms
}

func elasticNodeNote(n elastic.Node) string {
	var notes []string
	if n.Promised {
		notes = append(notes, "has a promise")
	}
	if n.Processes && n.Held == 0 {
		notes = append(notes, "has a user’s process")
	}
	if n.Kept {
		notes = append(notes, "never drained")
	}
	return ui.Capital(strings.Join(notes, ", "))
}

func elasticInputs(d elastic.Decision) string {
	text := fmt.Sprintf("%d running, %d promised, %d for the queue, %d in reserve; from %d to %d.",
		d.Demand.Running, d.Demand.Promised, d.Demand.ForQueue, d.Policy.Reserve, d.Policy.Min, d.Policy.Max)
	if d.Demand.Counted > 0 {
		text += fmt.Sprintf(" Waiting for nodes: %d of %d, the oldest for %s.", d.Demand.Counted, d.Demand.Waiting, ui.Roughly(time.Duration(d.Demand.OldestWait)*time.Second))
	}
	if d.Demand.ForRefused > 0 {
		text += " A refused request needs " + ui.Count(d.Demand.ForRefused, "node") + "."
	}
	return text
}

func (p ElasticPage) turns(f ui.Frame) (newest, older ui.Anchor) {
	if f.Param("before") != "" {
		newest = ui.Anchor{Label: "Newest", URL: elastic.URL(p.Pool.Name) + "#decisions"}
	}
	if p.Older != 0 {
		older = ui.Anchor{Label: "Older", URL: fmt.Sprintf("%s&before=%d#decisions", elastic.URL(p.Pool.Name), p.Older)}
	}
	return newest, older
}

func (p ElasticPage) action(rest string) string {
	return elastic.Path + "/" + url.PathEscape(p.Pool.Name) + rest
}

func (p ElasticPage) rejectedIsEdit() bool {
	return len(p.Pools) > 0 && strings.EqualFold(p.Rejected.Get("pool"), p.Pool.Name)
}

func (p ElasticPage) editForm() ui.Form {
	if p.rejectedIsEdit() {
		return p.Rejected
	}
	return elasticForm(p.Pool.Policy.Input())
}

func (p ElasticPage) addForm() ui.Form {
	if p.Rejected.Problem != nil && !p.rejectedIsEdit() {
		return p.Rejected
	}
	// The bounds are left to fill in, since a guess at them could drain a pool.
	return ui.Form{Values: url.Values{"warm_reserve": {"0"}, "lead_time": {elastic.DefaultLeadTime}, "cool_down": {elastic.DefaultCoolDown}}}
}

func elasticForm(in elastic.Input) ui.Form {
	return ui.Form{Values: url.Values{
		"min_nodes": {strconv.Itoa(in.Min)}, "max_nodes": {strconv.Itoa(in.Max)}, "warm_reserve": {strconv.Itoa(in.Reserve)},
		"lead_time": {in.LeadTime}, "cool_down": {in.CoolDown},
	}}
}
