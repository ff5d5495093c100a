package views

import (
	"cmp"
	"fmt"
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
	// GPUs are those of the chosen pool, in physical order.
	GPUs        []span.GPU
	Maintenance []fleet.Maintenance
	// Findings are all that are open.
	Findings []finding.Finding
	// State is the one that the reader looks for, or empty.
	State span.State
}

var legendOrder = []span.State{span.Busy, span.Idle, span.Free, span.Unbooked, span.Occupied, span.Failed, span.Unknown, span.Maintenance}

func (p FleetPage) count(state span.State) (n int) {
	for _, gpu := range p.GPUs {
		if gpu.State == state {
			n++
		}
	}
	return n
}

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

// denseFrom is the number of nodes from which the heatmap leaves out all but names and cells.
const denseFrom = 48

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

// findings are those of the chosen pool, the gravest first.
func (p FleetPage) findings(f ui.Frame) []finding.Finding {
	found := slices.DeleteFunc(slices.Clone(p.Findings), func(found finding.Finding) bool {
		return f.Param("pool") != "" && !slices.ContainsFunc(p.GPUs, func(gpu span.GPU) bool { return concerns(found, gpu) })
	})
	slices.SortStableFunc(found, func(a, b finding.Finding) int {
		return cmp.Compare(mildness(findingKinds[a.Kind].mark), mildness(findingKinds[b.Kind].mark))
	})
	return found
}

func concerns(found finding.Finding, gpu span.GPU) bool {
	return found.GPUUUID == gpu.UUID || found.GPUUUID == "" && found.Node == gpu.Node
}

func mildness(mark ui.Mark) int { return slices.Index([]ui.Tone{ui.Bad, ui.Warn, ui.Plain}, mark.Tone) }

// maintenance is what touches the GPUs that are shown.
func (p FleetPage) maintenance() []fleet.Maintenance {
	return slices.DeleteFunc(slices.Clone(p.Maintenance), func(m fleet.Maintenance) bool {
		return !slices.ContainsFunc(p.GPUs, func(gpu span.GPU) bool { return gpu.Pool == m.Pool || gpu.Node == m.Node || gpu.UUID == m.GPUUUID })
	})
}

// labels has each node's labels, by its name.
func (p FleetPage) labels() map[string][]string {
	labels := make(map[string][]string, len(p.Nodes))
	for _, node := range p.Nodes {
		labels[node.Name] = labelList(node.Labels)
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

// mostExceptions keeps an outage from pushing the fleet off its own page.
const mostExceptions = 6

// exceptions lists what no finding tells of: nodes in trouble, and then the GPUs of other nodes, those with the same trouble together.
func (p FleetPage) exceptions(f ui.Frame) (found []exception) {
	shown, troubled := map[string]bool{}, map[string]bool{}
	for _, gpu := range p.GPUs {
		shown[gpu.Node] = true
	}
	told := map[string]bool{}
	for _, open := range p.Findings {
		told[open.GPUUUID] = true
		troubled[open.Node] = troubled[open.Node] || open.Kind == finding.SilentNode
	}
	for _, node := range p.Nodes {
		if mark, word, text := nodeHealth(f, node); text != "" && !troubled[node.Name] && (shown[node.Name] || f.Param("pool") == "") {
			troubled[node.Name] = true
			found = append(found, exception{mark: mark, word: word, node: node.Name, text: text})
		}
	}
	for _, gpu := range p.GPUs {
		e, amiss := gpuException(gpu)
		if !amiss || troubled[gpu.Node] || told[gpu.UUID] {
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
