package booking_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/admin/impact"
	"github.com/berth-gpu/berth/internal/app/sitetest"
	"github.com/berth-gpu/berth/internal/booking/schedule"
	"github.com/berth-gpu/berth/internal/core/access"
	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/planner/plannertest"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

// twins are a portal and a pure planner with the same fleet and policy. Both
// advance their plan equally often, since each advance may move a line's head up.
type twins struct {
	*sitetest.Site
	t     *testing.T
	model *plannertest.Model
	doing string

	nodes  []*sitetest.Node
	gpus   map[planner.GPUID]*twinGPU
	actors map[planner.PersonID]access.Actor
	ids    map[planner.BookingID]int64

	cordons  []cordon
	windows  []impact.Planned
	finished []planner.FinishedRun
	over     map[planner.BookingID]schedule.State
}

// twinGPU has each of a GPU's troubles, of which the planner is told only the gravest.
type twinGPU struct {
	node            *sitetest.Node
	index           int
	uuid            string
	failed, retired bool
}

type cordon struct {
	id   int64
	gpus []planner.GPUID
}

func newTwins(t *testing.T, pool planner.Pool) *twins {
	t.Helper()
	file := fmt.Sprintf(`settings: {waiting_promises: %d}
pools: [{name: h100, match: {model: "*H100*"}}]
classes: [{name: urgent, teams: [t1, t2, t3]}]
teams:`, pool.Rules.WaitingPromises)
	for i := range pool.Teams {
		// The file has no borrow limit or personal cap without a quota.
		if team := &pool.Teams[i]; team.BorrowLimit != planner.Unlimited || team.PersonCap != 0 {
			team.Quota = min(team.Quota, 1000)
		}
		file += teamEntry(pool.Teams[i])
	}
	file += "\nnodes:"
	for _, n := range pool.Nodes {
		file += fmt.Sprintf("\n  - {name: n%d, labels: {rack: %s}}", n.ID, n.Labels["rack"])
	}
	w := &twins{
		Site: sitetest.New(t, file), t: t, model: plannertest.NewModel(pool), gpus: map[planner.GPUID]*twinGPU{},
		ids: map[planner.BookingID]int64{}, over: map[planner.BookingID]schedule.State{},
	}
	w.model.Watch = w.watch
	for _, n := range pool.Nodes {
		node := w.Node(fmt.Sprint("n", n.ID), len(n.GPUs))
		node.Driver = &wire.Driver{State: wire.DriverOK, CUDA: cudaVersion(n.CUDA)}
		node.Report()
		w.nodes = append(w.nodes, node)
		for i, gpu := range n.GPUs {
			w.gpus[gpu.ID] = &twinGPU{node: node, index: i, uuid: node.GPUs[i].UUID}
		}
	}
	w.actors = map[planner.PersonID]access.Actor{0: w.Admin}
	for _, id := range []planner.PersonID{11, 12, 21, 22, 31, 32} {
		w.actors[id] = w.Person(fmt.Sprint("p", id), fmt.Sprint("t", id/10))
	}
	return w
}

func teamEntry(team planner.Team) string {
	entry := fmt.Sprintf("\n  - {name: t%d, oidc_groups: [t%[1]d], weight: %v", team.ID, team.Weight)
	if team.Quota == planner.Unlimited {
		return entry + "}"
	}
	entry += fmt.Sprintf(", quotas: [{pool: h100, gpus: %d", team.Quota)
	if team.BorrowLimit != planner.Unlimited {
		entry += fmt.Sprint(", borrow_limit: ", team.BorrowLimit)
	}
	if team.PersonCap != 0 {
		entry += fmt.Sprint(", person_cap: ", team.PersonCap)
	}
	for _, b := range team.Boosts {
		entry += fmt.Sprintf(", boosts: [{gpus: %d, from: %s, until: %s}]", b.GPUs, b.Start.UTC().Format(time.DateOnly), (b.End - 1).UTC().Format(time.DateOnly))
	}
	return entry + "}]}"
}

func cudaVersion(number int) string { return fmt.Sprintf("%d.%d", number/1000, number%1000/10) }

func (w *twins) replan() {
	require.NoError(w.t, w.Schedule.Replan(w.t.Context(), access.AsSystem(), 0), w.doing)
}

func (w *twins) reportAll() {
	for _, node := range w.nodes {
		if !node.Down {
			node.Report()
		}
	}
}

func (w *twins) anyRetired(ids []planner.GPUID) bool {
	return slices.ContainsFunc(ids, func(id planner.GPUID) bool { return w.gpus[id].retired })
}

// target is a step's one GPU, or else its node. A retired GPU cannot be named.
func (w *twins) target(ids []planner.GPUID) (fleet.Target, bool) {
	gpu := w.gpus[ids[0]]
	if len(ids) == 1 {
		return fleet.Target{GPUUUID: gpu.uuid}, !gpu.retired
	}
	return fleet.Target{Node: gpu.node.Name}, true
}

// outage brings about a step's outage by the means that a site has. Silence is
// a whole node's, takes over two minutes, and ends with the node's next report.
func (w *twins) outage(step plannertest.Step) {
	node := w.gpus[step.GPUs[0]].node
	switch step.Outage {
	case planner.Cordoned:
		if target, ok := w.target(step.GPUs); ok {
			w.cordons = append(w.cordons, cordon{w.maintain(impact.MaintenanceInput{Kind: fleet.Cordon, Target: target}).ID, step.GPUs})
			w.tellModel()
		}
		return
	case planner.Silent:
		node.Down = true
		w.pass(schedule.Seconds(fleet.SilentAfter) + 1)
		w.reportAll()
		require.NoError(w.t, w.Fleet.MarkSilent(w.t.Context(), access.AsSystem()))
	case planner.InService:
		w.lift(step.GPUs)
		fallthrough
	default:
		w.pass(1)
		for _, id := range step.GPUs {
			w.gpus[id].become(step.Outage)
		}
		node.Down = false
		node.Report()
	}
	w.replan()
	w.tellModel()
}

func (g *twinGPU) become(outage planner.Outage) {
	if g.retired {
		return
	}
	report := &g.node.GPUs[g.index]
	g.failed, g.retired, report.Health = outage == planner.Failed, outage == planner.Retired, wire.HealthOK
	if g.failed {
		report.Health = wire.HealthFailed
	} else if g.retired {
		// The card that takes its slot belongs to another pool.
		report.UUID, report.Model = g.uuid+"-new", "NVIDIA L40S"
	}
}

func (w *twins) lift(ids []planner.GPUID) {
	for i, c := range slices.Backward(w.cordons) {
		if slices.ContainsFunc(c.gpus, func(id planner.GPUID) bool { return slices.Contains(ids, id) }) {
			w.cordons = slices.Delete(w.cordons, i, i+1)
			w.end(c.id, c.gpus)
			w.tellModel()
		}
	}
}

// tellModel gives each of the model's GPUs its gravest outage.
func (w *twins) tellModel() {
	for n := range w.model.Pool.Nodes {
		node := &w.model.Pool.Nodes[n]
		node.GPUs = slices.Clone(node.GPUs)
		for i := range node.GPUs {
			gpu := &node.GPUs[i]
			switch twin := w.gpus[gpu.ID]; {
			case twin.retired:
				gpu.Outage = planner.Retired
			case twin.failed:
				gpu.Outage = planner.Failed
			case slices.ContainsFunc(w.cordons, func(c cordon) bool { return slices.Contains(c.gpus, gpu.ID) }):
				gpu.Outage = planner.Cordoned
			case twin.node.Down:
				gpu.Outage = planner.Silent
			default:
				gpu.Outage = planner.InService
			}
		}
	}
	w.model.Do(plannertest.Step{Kind: plannertest.Break})
}

// maintain and end advance the model as the portal does before it changes the fleet.
func (w *twins) maintain(in impact.MaintenanceInput) impact.Planned {
	w.model.Do(plannertest.Step{Kind: plannertest.Pass})
	planned, err := w.Impact.PlanMaintenance(w.t.Context(), w.Admin, in, false)
	require.NoError(w.t, err, w.doing)
	return planned
}

func (w *twins) end(id int64, gpus []planner.GPUID) {
	require.NoError(w.t, w.Impact.EndMaintenance(w.t.Context(), w.Admin, id), w.doing)
	if _, planned := w.target(gpus); planned {
		w.model.Do(plannertest.Step{Kind: plannertest.Pass})
	} else {
		w.replan()
	}
}

func (w *twins) window(step plannertest.Step) {
	if target, ok := w.target(step.GPUs); ok {
		start := w.model.Plan.Now().Add(step.Ahead).UTC()
		w.windows = append(w.windows, w.maintain(impact.MaintenanceInput{Kind: fleet.Window, Target: target, Start: &start, Duration: fmt.Sprint(step.Length, "s")}))
		w.model.Do(step)
	}
}

func (w *twins) reopen(step plannertest.Step) {
	if last := len(w.windows) - 1; last >= 0 && w.windows[last].End.After(w.Clock.Now()) {
		w.end(w.windows[last].ID, w.model.Pool.Windows[last].GPUs)
	} else {
		w.replan()
	}
	w.windows = w.windows[:max(0, len(w.windows)-1)]
	w.model.Do(step)
}
