package checkin

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/problem"
	"github.com/berth-gpu/berth/internal/core/prose"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
)

// BadReportError is a problem with one report of a list.
type BadReportError struct {
	// Index counts from 0.
	Index   int
	problem *problem.Error
}

func (e *BadReportError) Error() string { return e.problem.Error() }

// Unwrap gives the problem, whose field is named from the top of the list.
func (e *BadReportError) Unwrap() error { return e.problem }

func inReport(index int, err error) error {
	p, ok := errors.AsType[*problem.Error](err)
	if !ok {
		return err
	}
	return &BadReportError{index, problem.Field(fmt.Sprintf("reports[%d].%s", index, p.Field), "%s", p.Message)}
}

// accept checks reports, and returns copies in whole seconds and with clean text.
func accept(reports []wire.Report, now time.Time) ([]wire.Report, error) {
	if len(reports) > wire.MaxReportsPerCall {
		return nil, problem.New(problem.TooLarge, "A call may have at most %d reports.", wire.MaxReportsPerCall)
	}
	accepted := make([]wire.Report, len(reports))
	for i, report := range reports {
		if err := cmp.Or(checkInterval(report, now), checkGPUs(report.GPUs)); err != nil {
			return nil, inReport(i, err)
		}
		accepted[i] = tidy(report)
	}
	return accepted, nil
}

func checkInterval(r wire.Report, now time.Time) error {
	switch {
	case !r.To.After(r.From):
		return problem.Field("to", "must be after from")
	case r.To.Sub(r.From) > wire.MaxReportLength:
		return problem.Field("to", "a report may cover at most %s", period.Spoken(wire.MaxReportLength))
	case now.Sub(r.To) > wire.MaxReportAge:
		return problem.Field("to", "a report may be at most %s late", period.Spoken(wire.MaxReportAge))
	case r.To.Sub(now) > wire.MaxReportAhead:
		return problem.Field("to", "lies %s ahead of the portal's clock; check the node's", period.Spoken(r.To.Sub(now)))
	}
	return nil
}

func checkGPUs(gpus []wire.GPUReport) error {
	if len(gpus) > wire.MaxGPUsPerReport {
		return problem.Field("gpus", "may list at most %d", wire.MaxGPUsPerReport)
	}
	for i, gpu := range gpus {
		field := func(name string) string { return fmt.Sprintf("gpus[%d].%s", i, name) }
		var err error
		switch {
		case strings.TrimSpace(gpu.UUID) == "":
			err = problem.Field(field("uuid"), "is required")
		case slices.ContainsFunc(gpus[:i], func(other wire.GPUReport) bool { return other.UUID == gpu.UUID }):
			err = problem.Field(field("uuid"), "is listed twice")
		case gpu.ParentUUID == gpu.UUID:
			err = problem.Field(field("parent_uuid"), "must be that of the slice's card, not its own")
		case strings.TrimSpace(gpu.Model) == "":
			err = problem.Field(field("model"), "is required")
		case !slices.Contains([]wire.Health{wire.HealthOK, wire.HealthWarning, wire.HealthFailed}, gpu.Health):
			err = problem.Field(field("health"), "must be ok, warning or failed")
		case gpu.Utilization != nil && (*gpu.Utilization < 0 || *gpu.Utilization > 100):
			err = problem.Field(field("utilization"), "must be between 0 and 100, or null")
		case gpu.MemoryMiB != nil && *gpu.MemoryMiB < 0:
			err = problem.Field(field("memory_mib"), "must not be negative")
		case gpu.MemoryUsedMiB != nil && *gpu.MemoryUsedMiB < 0:
			err = problem.Field(field("memory_used_mib"), "must not be negative")
		}
		if err := cmp.Or(err, problem.CheckText(field("uuid"), gpu.UUID), problem.CheckText(field("model"), gpu.Model),
			problem.CheckText(field("mig_profile"), gpu.MIGProfile), problem.CheckText(field("parent_uuid"), gpu.ParentUUID),
			problem.CheckCount(field("index"), gpu.Index, 0), problem.CheckCount(field("nvlink_group"), gpu.NVLinkGroup, 0)); err != nil {
			return err
		}
	}
	return nil
}

// tidy trims what users of the node control, where checkGPUs would refuse:
// otherwise one odd process could keep a whole node out of the books.
func tidy(r wire.Report) wire.Report {
	r.From, r.To = r.From.UTC().Truncate(time.Second), r.To.UTC().Truncate(time.Second)
	r.AgentVersion = oneLine(r.AgentVersion)
	if d := r.Driver; d != nil {
		r.Driver = &wire.Driver{
			State:   wire.DriverState(cmp.Or(oneLine(string(d.State)), string(wire.DriverOK))),
			Message: oneLine(d.Message), Version: oneLine(d.Version), CUDA: oneLine(d.CUDA),
		}
	}
	r.BootedAt, r.Host, r.Actions = wholeSecond(r.BootedAt), tidyHost(r.Host), tidyActions(r.Actions, r.To)
	listed := r.GPUs
	r.GPUs = slices.DeleteFunc(slices.Clone(listed), func(card wire.GPUReport) bool {
		return slices.ContainsFunc(listed, func(slice wire.GPUReport) bool { return slice.ParentUUID == card.UUID })
	})
	for i := range r.GPUs {
		gpu := &r.GPUs[i]
		gpu.Model = fleet.ModelOf(gpu.Model, gpu.MIGProfile)
		gpu.Fault = oneLine(gpu.Fault)
		shareEnergy(gpu, listed)
		dropAbsurd(&gpu.Utilization, &gpu.SMActivity, &gpu.PowerW, &gpu.EnergyJ, &gpu.TemperatureC)
		gpu.Processes = slices.Clone(gpu.Processes[:min(len(gpu.Processes), wire.MaxProcessesOnGPU)])
		for j := range gpu.Processes {
			process := &gpu.Processes[j]
			for _, text := range []*string{
				&process.User, &process.Exe, (*string)(&process.Method), &process.Key, &process.Container, &process.Pod, &process.SlurmJob, &process.Booking,
			} {
				*text = oneLine(*text)
			}
			process.StartedAt = wholeSecond(process.StartedAt)
		}
	}
	return r
}

// shareEnergy gives a slice its part of what an agent has reported on the card instead.
func shareEnergy(slice *wire.GPUReport, listed []wire.GPUReport) {
	card := slices.IndexFunc(listed, func(gpu wire.GPUReport) bool { return gpu.UUID == slice.ParentUUID })
	if card < 0 {
		return
	}
	siblings := 0.0
	for _, gpu := range listed {
		if gpu.ParentUUID == slice.ParentUUID {
			siblings++
		}
	}
	if whole := listed[card].EnergyJ; whole != nil {
		slice.EnergyJ = new(*whole / siblings)
	}
	if whole := listed[card].PowerW; whole != nil {
		slice.PowerW = new(*whole / siblings)
	}
}

// dropAbsurd makes unknown the readings that no sensor gives, and no column holds.
func dropAbsurd(readings ...**float64) {
	for _, reading := range readings {
		switch v := *reading; {
		case v == nil:
		case *v < 0 || *v > 1e15:
			*reading = nil
		case *v < 1e-6:
			*reading = new(0.0)
		}
	}
}

func tidyHost(h *wire.Host) *wire.Host {
	if h != nil {
		h = new(*h)
		dropAbsurd(&h.CPUPercent, &h.MemoryPercent, &h.IOWaitPercent, &h.DiskReadBPS, &h.DiskWriteBPS, &h.NetReceiveBPS, &h.NetSendBPS)
	}
	return h
}

func tidyActions(actions []wire.Action, at time.Time) []wire.Action {
	actions = slices.Clone(actions[:min(len(actions), wire.MaxProcessesOnGPU)])
	for i := range actions {
		a := &actions[i]
		a.OrderID, a.BookingID, a.Signal, a.Detail = oneLine(a.OrderID), oneLine(a.BookingID), oneLine(a.Signal), oneLine(a.Detail)
		a.At = *cmp.Or(wholeSecond(&a.At), &at)
	}
	return actions
}

// wholeSecond is nil for a time that is absent, or that no working clock shows.
func wholeSecond(t *time.Time) *time.Time {
	if t == nil || t.Unix() <= 0 || t.UTC().Year() >= 9999 {
		return nil
	}
	return new(t.UTC().Truncate(time.Second))
}

func oneLine(text string) string {
	const longest = 500
	return prose.Clip(prose.Line(text), longest)
}
