package replay_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/berth-gpu/berth/internal/core/planner"
	"github.com/berth-gpu/berth/internal/core/replay"
)

var opening = time.Date(2026, 3, 2, 10, 0, 0, 0, time.UTC)

func seconds(n int) time.Duration { return time.Duration(n) * time.Second }

// job is of one GPU, with its times in seconds.
func job(id, team string, submit, duration int) replay.Job {
	return replay.Job{ID: id, Team: team, GPUs: 1, Submit: opening.Add(seconds(submit)), Duration: seconds(duration)}
}

// play tells each job's story by id: its runs and first promise, in seconds from the first submission.
func play(t *testing.T, config replay.Config, jobs ...replay.Job) (map[string]string, replay.Result) {
	t.Helper()
	at := func(when time.Time) int { return int(when.Sub(jobs[0].Submit).Seconds()) }
	stories := map[string]string{}
	config.OnJob = func(o replay.Outcome) {
		var story []string
		for _, run := range o.Runs {
			story = append(story, fmt.Sprintf("%d-%d", at(run.Start), at(run.End)))
		}
		if !o.PromisedStart.IsZero() {
			story = append(story, fmt.Sprint("promised ", at(o.PromisedStart)))
		}
		if o.Refusal != nil {
			story = append(story, fmt.Sprint("refused for ", o.Refusal.Cause))
		}
		stories[o.ID] = strings.Join(story, " ")
	}
	result, err := replay.Replay(t.Context(), jobs, config)
	require.NoError(t, err)
	return stories, result
}

// oneGPU is lent to guests until its owner wants it.
func oneGPU() replay.Config {
	return replay.Config{Nodes: []int{1}, Quotas: replay.Quotas{"guest": 0, "owner": 1}, RestartCost: replay.DefaultRestartCost}
}

func TestAJobWaitsForTheOneBeforeIt(t *testing.T) {
	t.Parallel()
	wide := job("a", "vision", 0, 100)
	wide.GPUs = 2
	stories, result := play(t, replay.Config{Nodes: []int{2}}, wide, job("c", "nlp", 500, 20), job("b", "nlp", 10, 50))

	assert.Equal(t, map[string]string{"a": "0-100 promised 0", "b": "100-150 promised 100", "c": "500-520 promised 500"}, stories)
	assert.Equal(t, replay.Result{
		Figures: replay.Figures{Jobs: 3, GPUSeconds: 270, MeanWait: 30 * time.Second, P95Wait: 90 * time.Second},
		Teams: []replay.TeamFigures{
			{Team: "nlp", Figures: replay.Figures{Jobs: 2, GPUSeconds: 70, MeanWait: 45 * time.Second, P95Wait: 90 * time.Second}},
			{Team: "vision", Figures: replay.Figures{Jobs: 1, GPUSeconds: 200}},
		},
	}, result)
}

func TestALogMayCountFromTheEpoch(t *testing.T) {
	t.Parallel()
	a, b := job("a", "owner", 0, 100), job("b", "owner", 0, 50)
	a.Submit, b.Submit = time.Unix(0, 0), time.Unix(0, 0)
	stories, _ := play(t, oneGPU(), a, b)
	assert.Equal(t, map[string]string{"a": "0-100 promised 0", "b": "100-150 promised 100"}, stories)
}

func TestAnEarlyReleaseLetsTheNextJobStartBeforeItsPromise(t *testing.T) {
	t.Parallel()
	cautious := job("a", "owner", 0, 100)
	cautious.Requested = 1000 * time.Second
	stories, result := play(t, oneGPU(), cautious, job("b", "owner", 10, 50))

	assert.Equal(t, map[string]string{"a": "0-100 promised 0", "b": "100-150 promised 1000"}, stories)
	assert.Zero(t, result.BrokenPromises, "b had finished by its promise")
	assert.EqualValues(t, 150, result.GPUSeconds)
}

func TestAJobThatOutlastsItsRequestRunsToItsEnd(t *testing.T) {
	t.Parallel()
	hasty := job("a", "owner", 0, 100)
	hasty.Requested = 60 * time.Second
	stories, _ := play(t, oneGPU(), hasty)
	assert.Equal(t, "0-100 promised 0", stories["a"])
}

func TestAnInterruptionCostsTheRestartButAtMostTheRun(t *testing.T) {
	t.Parallel()
	// The owner asks at 1000 and starts after the notice, when the guest has 700 s left.
	for cost, end := range map[time.Duration]int{0: 1400 + 700, 5 * time.Minute: 1400 + 700 + 300, time.Hour: 1400 + 700 + 1300} {
		for _, requested := range []time.Duration{0, 24 * time.Hour} {
			config, guest := oneGPU(), job("guest", "guest", 0, 2000)
			config.RestartCost, guest.Requested = cost, requested
			stories, result := play(t, config, guest, job("owner", "owner", 1000, 100))

			assert.Equal(t, map[string]string{"guest": fmt.Sprint("0-1300 1400-", end), "owner": "1300-1400 promised 1300"}, stories)
			assert.Equal(t, replay.Figures{
				Jobs: 2, GPUSeconds: 2100, MeanWait: (100 + 300) / 2 * time.Second, P95Wait: 300 * time.Second, Interrupted: 1,
			}, result.Figures)
		}
	}
}

func TestAJobThatFinishesJustAsItIsCutIsNotInterrupted(t *testing.T) {
	t.Parallel()
	for _, requested := range []time.Duration{0, 24 * time.Hour} {
		guest := job("guest", "guest", 0, 1300)
		guest.Requested = requested
		stories, result := play(t, oneGPU(), guest, job("owner", "owner", 1000, 100))

		assert.Equal(t, map[string]string{"guest": "0-1300", "owner": "1300-1400 promised 1300"}, stories)
		assert.Zero(t, result.Interrupted)
		assert.Equal(t, 150*time.Second, result.MeanWait)
	}
}

func TestAPersonHasAtMostTenWaitingPromises(t *testing.T) {
	t.Parallel()
	// Of twelve jobs one runs and ten are promised, so a teammate gets in before the last.
	for user, want := range map[string][2]string{
		"ann": {"1200-1300 promised 1200", "1100-1200 promised 1100"},
		"":    {"1100-1200 promised 1100", "1200-1300 promised 1200"},
	} {
		var jobs []replay.Job
		for i := range 12 {
			jobs = append(jobs, job(fmt.Sprint(i+1), "owner", 0, 100))
			jobs[i].User = user
		}
		late := job("late", "owner", 1, 100)
		late.User = "bob"
		stories, _ := play(t, oneGPU(), append(jobs, late)...)
		assert.Equal(t, want, [2]string{stories["12"], stories["late"]}, user)
	}
}

func TestSpotOnlyBorrowsUnlessNobodyMay(t *testing.T) {
	t.Parallel()
	config, spot, standard := oneGPU(), job("spot", "owner", 0, 2000), job("standard", "owner", 1000, 100)
	spot.Class = planner.Spot
	stories, _ := play(t, config, spot, standard)
	assert.Equal(t, map[string]string{"spot": "0-1300 1400-2400", "standard": "1300-1400 promised 1300"}, stories)

	config.NoBorrow = true
	stories, _ = play(t, config, spot, standard)
	assert.Equal(t, map[string]string{"spot": "0-2000 promised 0", "standard": "2000-2100 promised 2000"}, stories)
}

func TestAnUrgentJobBreaksAWaitingPromise(t *testing.T) {
	t.Parallel()
	urgent := job("urgent", "owner", 20, 30)
	urgent.Class = planner.Urgent
	stories, result := play(t, oneGPU(), job("a", "owner", 0, 100), job("b", "owner", 10, 50), urgent)

	assert.Equal(t, map[string]string{"a": "0-100 promised 0", "urgent": "100-130 promised 100", "b": "130-180 promised 100"}, stories)
	assert.Equal(t, 1, result.BrokenPromises)
}

func TestAJobOfNoLengthCountsAndHoldsNothing(t *testing.T) {
	t.Parallel()
	stories, result := play(t, oneGPU(), job("a", "owner", 0, 100), job("none", "owner", 10, 0))
	assert.Equal(t, map[string]string{"a": "0-100 promised 0", "none": ""}, stories)
	assert.Equal(t, replay.Figures{Jobs: 2, GPUSeconds: 100}, result.Figures)
}

func TestWithoutBorrowingAJobOverItsQuotaIsRefused(t *testing.T) {
	t.Parallel()
	config := oneGPU()
	config.NoBorrow = true
	stories, result := play(t, config, job("a", "GUEST", 0, 100), job("b", "owner", 0, 50))
	assert.Equal(t, map[string]string{"a": "refused for quota", "b": "0-50 promised 0"}, stories)
	assert.Equal(t, replay.Figures{Jobs: 1, Refused: 1, GPUSeconds: 50}, result.Figures)
}

func TestCenturiesOfWorkAreRefused(t *testing.T) {
	t.Parallel()
	jobs := make([]replay.Job, 30)
	for i := range jobs {
		jobs[i] = job(fmt.Sprint(i), "owner", 0, 3650*24*3600)
	}
	_, err := replay.Replay(t.Context(), jobs, oneGPU())
	assert.ErrorContains(t, err, "check that durations are in seconds")
}

func TestAReplayStopsWithItsContext(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	config, ended := oneGPU(), 0
	config.OnJob = func(replay.Outcome) {
		ended++
		cancel()
	}
	_, err := replay.Replay(ctx, []replay.Job{job("a", "owner", 0, 100), job("b", "owner", 0, 100)}, config)
	assert.ErrorIs(t, err, context.Canceled)
	assert.Equal(t, 1, ended)
}
