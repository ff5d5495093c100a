package finding

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/berth-gpu/berth/db/findingdb"
	"github.com/berth-gpu/berth/internal/metering/span"
	"github.com/berth-gpu/berth/internal/protocol/wire"
	"github.com/berth-gpu/berth/internal/site/fleet"
	"github.com/berth-gpu/berth/internal/site/policy"
)

// shutdownTime is how long a process may take to exit after its run before it is an overrun worth telling of.
const shutdownTime = 20 * time.Second

// sign is a mismatch as it is seen now.
type sign struct {
	// key is equal for as long as it is the same mismatch. Signs that differ
	// only in their GPU have the same story, which is told once.
	key, story string
	kind       Kind
	nodeID     int64
	node       string
	// gpu is nil for a silent node.
	gpu       *span.GPU
	bookingID int64
	process   span.Process
	detail    string
	since     time.Time
	policy    policy.IdlePolicy
}

func onGPU(kind Kind, gpu *span.GPU, bookingID int64, since time.Time, about string) sign {
	story := fmt.Sprintf("%s/%d/%d/%s", kind, gpu.NodeID, bookingID, about)
	return sign{
		key: fmt.Sprintf("%s/%d", story, gpu.ID), story: story, kind: kind,
		nodeID: gpu.NodeID, node: gpu.Node, gpu: gpu, bookingID: bookingID, since: since,
	}
}

func nodeSigns(nodes []fleet.Node, now time.Time) (signs []sign) {
	for _, n := range nodes {
		if n.GPUs == 0 || !n.Silent && n.Driver.State == wire.DriverOK {
			continue
		}
		key := fmt.Sprintf("%s/%d", SilentNode, n.ID)
		s := sign{key: key, story: key, kind: SilentNode, nodeID: n.ID, node: n.Name, since: *cmp.Or(n.HeardAt, &now)}
		if !n.Silent {
			s.detail = cmp.Or(n.Driver.Message, string(n.Driver.State))
		}
		signs = append(signs, s)
	}
	return signs
}

func gpuSigns(gpu *span.GPU, now time.Time) (signs []sign) {
	if gpu.Health == wire.HealthFailed {
		s := onGPU(FailingGPU, gpu, 0, now, gpu.Fault)
		s.detail = gpu.Fault
		return []sign{s}
	}
	if gpu.State == span.Maintenance && gpu.Cause == span.Cordoned || gpu.WalkUp && gpu.Holder == nil {
		return nil
	}
	var holder int64
	if gpu.Holder != nil {
		holder = gpu.Holder.BookingID
	}
	for _, p := range gpu.Processes {
		var s sign
		switch {
		// The newest report may still be from before the process took on its role.
		case p.Role == span.Holders || !gpu.Read.To.After(p.Since):
			continue
		case p.Role == span.Overruns && !gpu.Read.To.After(p.Since.Add(shutdownTime)):
			continue
		case p.Role == span.Overruns:
			// It is another story once somebody is being kept out.
			s = onGPU(Overrun, gpu, p.OverrunID, p.Since, fmt.Sprint(holder))
		case gpu.State == span.Maintenance:
			continue
		case holder != 0:
			s = onGPU(Intruder, gpu, holder, p.Since, fleet.UserOf(p.Process))
		default:
			s = onGPU(Unbooked, gpu, 0, p.Since, fleet.UserOf(p.Process))
		}
		if s.process = p; !slices.ContainsFunc(signs, func(other sign) bool { return other.key == s.key }) {
			signs = append(signs, s)
		}
	}
	return signs
}

// idleSigns finds the bookings all of whose GPUs have been idle for as long as their policy allows.
func idleSigns(ctx context.Context, db findingdb.DBTX, gpus []span.GPU, rules rules, now time.Time) ([]sign, error) {
	held := map[int64][]*span.GPU{}
	for i := range gpus {
		if holder := gpus[i].Holder; holder != nil {
			held[holder.BookingID] = append(held[holder.BookingID], &gpus[i])
		}
	}
	maps.DeleteFunc(held, func(_ int64, own []*span.GPU) bool {
		return slices.ContainsFunc(own, func(gpu *span.GPU) bool { return gpu.State != span.Idle })
	})
	rows, err := findingdb.New(db).IdleTimes(ctx, slices.Sorted(maps.Keys(held)))
	if err != nil {
		return nil, fmt.Errorf("measure idle time: %w", err)
	}
	var signs []sign
	for _, row := range rows {
		own := held[row.BookingID]
		rule := rules.of(own[0].PoolID, own[0].Holder.ClassID)
		kind, after := NoShow, rule.NoShowAfter()
		if slices.ContainsFunc(own, func(gpu *span.GPU) bool { return gpu.Cause != span.NeverStarted }) {
			kind, after = Idle, rule.After
		}
		if time.Duration(row.Seconds)*time.Second >= after && !row.KeptUntil.After(now) {
			s := onGPU(kind, own[0], row.BookingID, row.Since, "")
			s.key, s.policy = fmt.Sprintf("%s/%d/%d", kind, row.BookingID, row.Since.Unix()), rule
			s.story = s.key
			signs = append(signs, s)
		}
	}
	return signs, nil
}
