package usage

import (
	"encoding/hex"
	"math"
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/protocol/wire"
)

var eight = time.Date(2026, time.March, 2, 8, 0, 0, 0, time.UTC)

// whole has every field set.
func whole() Reading {
	return Reading{
		GPUID: 1, From: eight, To: eight.Add(15 * time.Second), Failed: true, Fault: "Xid 79", MemoryUsedMiB: new(int64(30520)),
		Utilization: new(float32(87.5)), SMActivity: new(float32(61.2)), PowerW: new(float32(603)), EnergyJ: new(float32(9045.123)),
		TemperatureC: new(float32(71)), IOWaitPercent: new(float32(1.0 / 3)), BootedAt: new(eight.Add(-time.Hour)),
		Processes: []wire.Process{{
			PID: 4000, UID: new(int64(1000)), User: "rita", Exe: "/usr/bin/python3", MemoryMiB: new(int64(30000)), Method: wire.ByUID, Key: "b:4000:1",
			StartedAt: new(eight.Add(-time.Minute)), System: true, Container: "c", Pod: "p", SlurmJob: "7", Booking: "12",
		}},
	}
}

func TestAPackHasEveryFieldOfAReadingAndOfAProcess(t *testing.T) {
	t.Parallel()
	r := whole()
	for _, v := range []reflect.Value{reflect.ValueOf(r), reflect.ValueOf(r.Processes[0])} {
		for field, value := range v.Fields() {
			assert.False(t, field.IsExported() && value.IsZero(), "set %s in whole, and pack it", field.Name)
		}
	}

	got, err := unpack(nil, 1, pack([]Reading{r}))

	require.NoError(t, err)
	assert.Equal(t, []Reading{r}, got)
}

func TestAPackOfTheFirstFormatIsStillRead(t *testing.T) {
	t.Parallel()
	packed, err := hex.DecodeString("0109000000021c2a4d83a1a6332a6e014c192b8d0ce426278440051000000082ab294d0b20008473970208686d298080c8840208684b2b" +
		"800000a04102452880d0110b200000005a5555f525700900027d2980d0170000008868a8348d72697461042f7573722f62696e2f707974686f6e33ad2e8d4c10d3a1818181d189296305aedca418990200c1d4")
	require.NoError(t, err)

	got, err := unpack(nil, 1, packed)

	require.NoError(t, err)
	assert.Equal(t, []Reading{whole(), {GPUID: 1, From: eight.Add(time.Minute), To: eight.Add(time.Hour)}}, got)
}

func maybe[T any](random *rand.Rand, values ...T) *T {
	if i := random.IntN(len(values) + 1); i < len(values) {
		return &values[i]
	}
	return nil
}

func randomReadings(random *rand.Rand) []Reading {
	wild := random.IntN(2) == 0
	number := func() *int64 {
		if wild {
			return maybe(random, 0, math.MaxInt64, math.MinInt64, int64(random.Uint64())>>random.IntN(64))
		}
		return maybe(random, random.Int64N(3))
	}
	readings := make([]Reading, 1+random.IntN(40))
	for i := range readings {
		r := &readings[i]
		r.GPUID, r.From = 1, eight.Add(time.Duration(random.IntN(3600))*time.Second)
		r.To, r.Failed, r.Fault = r.From.Add(time.Duration(1+random.IntN(3600))*time.Second), random.IntN(9) == 0, []string{"", "lost", "heiß"}[random.IntN(3)]
		r.MemoryUsedMiB, r.BootedAt = number(), maybe(random, eight, eight.AddDate(7000, 0, 0))
		for n, field := range measures {
			if *field(r) = maybe(random, float32(float64(random.IntN(100000))/math.Pow10(n))); wild {
				*field(r) = maybe(random, 0, 1e15, 1e-6, random.Float32())
			}
		}
		if count := random.IntN(5) - 1; count >= 0 {
			r.Processes = make([]wire.Process, count)
		}
		for j := range r.Processes {
			r.Processes[j] = wire.Process{PID: random.Int64N(3), UID: number(), MemoryMiB: number(), StartedAt: maybe(random, eight), Exe: r.Fault}
		}
	}
	return readings
}

func TestPackingLosesNothing(t *testing.T) {
	t.Parallel()
	for seed := range uint64(300) {
		readings := randomReadings(rand.New(rand.NewPCG(seed, 0)))

		got, err := unpack(nil, 1, pack(readings))

		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, readings, got, "seed %d", seed)
	}
}

func TestAPackThatIsCutShortOrOfAnotherFormatIsAnError(t *testing.T) {
	t.Parallel()
	packed := pack([]Reading{whole(), whole()})
	for length := range packed {
		_, err := unpack(nil, 1, packed[:length])
		require.ErrorIs(t, err, errDamaged, "%d bytes", length)
	}
	packed[0]++
	_, err := unpack(nil, 1, packed)
	assert.ErrorIs(t, err, errDamaged)
}
