package views

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/berth-gpu/berth/internal/booking"
	"github.com/berth-gpu/berth/internal/metering/finding"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/views/ui"
)

// FleetPage answers "what is each GPU doing?".
type FleetPage struct {
	Pools []fleet.Stock
	Nodes []fleet.Node
	// Census and Attention are of the chosen pool.
	Census    span.Census
	Attention finding.Attention
	// GPUs are those of NodesShown, in physical order.
	GPUs        []span.GPU
	Maintenance []fleet.Maintenance
	// Number is that of the page of nodes, from 1.
	Number int
	// State is the one that the reader looks for, or empty.
	State span.State
}

var legendOrder = []span.State{span.Busy, span.Idle, span.Free, span.Unbooked, span.Occupied, span.Failed, span.Unknown, span.Maintenance}

// racks cuts the GPUs into those of each node, and keeps the nodes that have the state looked for.
func (p FleetPage) racks() (racks [][]span.GPU) {
	for i, gpu := range p.GPUs {
		if i == 0 || gpu.Node != p.GPUs[i-1].Node {
			racks = append(racks, nil)
		}
		racks[len(racks)-1] = append(racks[len(racks)-1], gpu)
	}
	return slices.DeleteFunc(racks, func(rack []span.GPU) bool { return !slices.ContainsFunc(rack, p.sought) })
}

// holdersOf names those who hold a node's GPUs.
func holdersOf(rack []span.GPU) string {
	var names []string
	for _, gpu := range rack {
		if gpu.Holder != nil && !slices.Contains(names, gpu.Holder.Owner) {
			names = append(names, gpu.Holder.Owner)
		}
	}
	return strings.Join(names, ", ")
}

func mildness(mark ui.Mark) int { return slices.Index([]ui.Tone{ui.Bad, ui.Warn, ui.Plain}, mark.Tone) }

// nodesInPool has the names of the nodes with a GPU in the census.
func (p FleetPage) nodesInPool() map[string]bool {
	counted, names := map[int64]bool{}, map[string]bool{}
	for _, rack := range racksOf(p.Census.GPUs) {
		counted[rack[0].NodeID] = true
	}
	for _, node := range p.Nodes {
		names[node.Name] = counted[node.ID]
	}
	return names
}

// maintenance is what touches the chosen pool, or its nodes.
func (p FleetPage) maintenance() []fleet.Maintenance {
	if len(p.Maintenance) == 0 || p.Census.PoolID == 0 {
		return p.Maintenance
	}
	nodes := p.nodesInPool()
	return slices.DeleteFunc(slices.Clone(p.Maintenance), func(m fleet.Maintenance) bool {
		return !nodes[m.OnNode] && !slices.ContainsFunc(p.Pools, func(pool fleet.Stock) bool { return pool.ID == p.Census.PoolID && pool.Name == m.Pool })
	})
}

// labels has the labels of the nodes that are shown, by their names.
func (p FleetPage) labels() map[string][]string {
	labels := map[string][]string{}
	for _, gpu := range p.GPUs {
		labels[gpu.Node] = nil
	}
	for _, node := range p.Nodes {
		if _, shown := labels[node.Name]; shown {
			labels[node.Name] = labelList(node.Labels)
		}
	}
	return labels
}

func holderTitle(h *span.Holder) string {
	return booking.Booking{ID: h.BookingID, Name: h.BookingName}.Title()
}

func (p FleetPage) sought(gpu span.GPU) bool { return p.State == "" || gpu.State == p.State }

func (p FleetPage) toggle(f ui.Frame, state span.State) string {
	if p.State == state {
		state = ""
	}
	return f.With("state", string(state))
}

// exception is something about a node, or some of its GPUs, that needs a look.
type exception struct {
	mark             ui.Mark
	word, node, text string
	gpus             []string
}

// MostExceptions keeps an outage from pushing the fleet off its own page.
const MostExceptions = 6

// mostMaintenance does the same for a rolling upgrade.
const mostMaintenance = 12

// exceptions lists what no finding tells of: nodes in trouble, and then the GPUs of the other nodes shown, those with the same trouble together.
func (p FleetPage) exceptions(f ui.Frame) (found []exception) {
	inPool, troubled := p.nodesInPool(), maps.Clone(p.Attention.SilentNodes)
	for _, node := range p.Nodes {
		if mark, word, text := nodeHealth(f, node); text != "" && !troubled[node.ID] && (inPool[node.Name] || p.Census.PoolID == 0) {
			troubled[node.ID] = true
			found = append(found, exception{mark: mark, word: word, node: node.Name, text: text})
		}
	}
	for _, gpu := range p.GPUs {
		e, amiss := gpuException(gpu)
		if !amiss || troubled[gpu.NodeID] || p.Attention.GPUs[gpu.ID] {
			continue
		}
		i := slices.IndexFunc(found, func(other exception) bool { return other.node == e.node && other.text == e.text })
		if i < 0 {
			i, found = len(found), append(found, e)
		}
		found[i].gpus = append(found[i].gpus, strings.TrimPrefix(gpuLabel(gpu.Index, gpu.UUID), "GPU "))
	}
	slices.SortStableFunc(found, func(a, b exception) int { return cmp.Compare(mildness(a.mark), mildness(b.mark)) })
	return found
}

func gpuException(gpu span.GPU) (exception, bool) {
	e := exception{mark: ui.GPUMarks[gpu.State], word: ui.Capital(string(gpu.State)), node: gpu.Node}
	switch {
	case gpu.State == span.Failed:
		e.text = sentence(cmp.Or(gpu.Fault, "withdrawn from booking"))
	case gpu.State == span.Occupied:
		e.text = "Someone else’s process is on it, and none of the holder’s."
	case gpu.State == span.Unbooked && !gpu.WalkUp:
		e.text = "In use without a booking" + byWhom(gpu.Processes) + "."
	case gpu.State == span.Unknown:
		e.text = "No recent report says what it is doing."
	case gpu.Health == wire.HealthWarning:
		e.mark, e.word, e.text = ui.MarkWarning, "Warning", sentence(cmp.Or(gpu.Fault, "its agent reports a warning"))
	}
	return e, e.text != ""
}

func byWhom(processes []span.Process) string {
	if len(processes) == 0 || processes[0].User == "" {
		return ""
	}
	return ", by " + processes[0].User
}

var driverWords = map[wire.DriverState]string{
	wire.DriverLibraryNotFound: "No driver", wire.DriverNotLoaded: "Driver not loaded",
	wire.DriverMismatch: "Driver mismatch", wire.DriverUnresponsive: "Driver hangs",
}

// nodeHealth sums a node up. The trouble is empty if there is none.
func nodeHealth(f ui.Frame, node fleet.Node) (mark ui.Mark, word, trouble string) {
	switch {
	case node.HeardAt == nil:
		return ui.MarkUnknown, "No report yet", "It enrolled " + f.Ago(node.EnrolledAt) + ", and has not reported."
	case node.Retired:
		return ui.MarkDone, "Retired", ""
	case node.Silent:
		return ui.MarkFailed, "Silent", "Its last report came " + f.Ago(*node.HeardAt) + ". It gets no new starts."
	case node.Driver.State != "" && node.Driver.State != wire.DriverOK:
		return ui.MarkFailed, cmp.Or(driverWords[node.Driver.State], "Driver error"), sentence(cmp.Or(node.Driver.Message, "its GPUs cannot be read"))
	default:
		return ui.MarkWorking, "Reporting", ""
	}
}

func sentence(text string) string { return ui.Capital(strings.TrimSuffix(text, ".")) + "." }

func poolsOf(rack []span.GPU) string {
	var pools []string
	for _, gpu := range rack {
		if !slices.Contains(pools, gpu.Pool) {
			pools = append(pools, gpu.Pool)
		}
	}
	return strings.Join(pools, ", ")
}

func gpuTitle(f ui.Frame, gpu span.GPU) string {
	title := fmt.Sprintf("%s, %s: %s", gpuLabel(gpu.Index, gpu.UUID), gpu.Model, gpu.State)
	if gpu.Cause != "" {
		title += ", " + spanCause(gpu.Cause)
	}
	if gpu.Cordoned && gpu.Cause != span.Cordoned {
		title += ", cordoned"
	}
	if h := gpu.Holder; h != nil {
		title += fmt.Sprintf("\n%s, held by %s for %s", holderTitle(h), h.Owner, h.Team)
		if h.Until != nil {
			title += " until " + f.Moment(*h.Until)
		}
	}
	return title
}
