package timeline

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"time"

	"github.com/a-h/templ"

	"github.com/berth-gpu/berth/internal/core/period"
	"github.com/berth-gpu/berth/internal/core/prose"
	"github.com/berth-gpu/berth/internal/planning/insight"
	"github.com/berth-gpu/berth/views/ui"
)

// These keep a page small. An opened node has an allowance of its own.
const (
	mostBars, mostBarsOpened     = 200, 70
	mostGaps, mostGapsOpened     = 72, 24
	mostBusyBytes, mostRestBytes = 1400, 600
)

// Heights, in pixels. timeline.css gives a GPU's label the same as tallTrack.
const (
	tallTrack  = 22
	nodeHeight = 56
	leastLabel = 13
	// longestName is in characters.
	longestName = 40
)

// picture is all that the parts of the drawing need.
type picture struct {
	f ui.Frame
	w Window
	t insight.Timeline
	// bars and gaps are how many a row may have as links.
	bars, gaps int
}

func newPicture(f ui.Frame, w Window, t insight.Timeline) picture {
	var bars, gaps []int
	for _, pool := range t.Pools {
		bars = append(bars, len(pool.Expected.Bars))
		for _, row := range pool.Rows {
			bars, gaps = append(bars, len(row.Bars)), append(gaps, len(row.Gaps))
		}
	}
	return picture{f, w, t, allowance(bars, mostBars), allowance(gaps, mostGaps)}
}

// allowance is the most that each may have for all to stay within a total, when those who want less leave theirs to the others.
func allowance(wants []int, total int) int {
	slices.Sort(wants)
	left := total
	for n, want := range wants {
		if even := left / (len(wants) - n); want > even {
			return max(even, 1)
		}
		left -= want
	}
	return total
}

// lane is a row as it is drawn.
type lane struct {
	insight.Row
	pool   string
	opened bool
	// track is the height of each.
	track int
	// links are drawn one by one, and rest as one shape.
	links []insight.Bar
	rest  []insight.Work
}

func (p picture) lane(pool insight.TimelinePool, row insight.Row) lane {
	l := lane{Row: row, pool: pool.Name, track: tallTrack, opened: row.GPUs != nil && row.Name == p.f.Param("node")}
	bars, gaps := p.bars, p.gaps
	if l.opened {
		bars, gaps = max(bars, mostBarsOpened), max(gaps, mostGapsOpened)
	} else if row.GPUs != nil {
		l.track = min(max(nodeHeight/row.Tracks, 2), 16)
		if row.Tracks == 1 {
			l.track = 32
		}
	}
	l.Gaps = row.Gaps[:min(len(row.Gaps), gaps)]
	l.links = slices.Clone(row.Bars)
	if len(l.links) > bars {
		slices.SortStableFunc(l.links, func(a, b insight.Bar) int { return cmp.Compare(p.weight(b), p.weight(a)) })
		leftOut := map[int64]bool{}
		for _, bar := range l.links[bars:] {
			leftOut[bar.BookingID] = true
			for track := range bar.Tracks {
				l.rest = append(l.rest, insight.Work{Interval: bar.Interval, Track: bar.Track + track, Share: 1})
			}
		}
		delete(leftOut, 0)
		l.links, l.More = l.links[:bars], l.More+len(leftOut)
	}
	// Maintenance lies under the runs that a cordon lets go on.
	slices.SortStableFunc(l.links, func(a, b insight.Bar) int {
		return cmp.Or(cmp.Compare(min(a.BookingID, 1), min(b.BookingID, 1)), a.From.Compare(b.From))
	})
	return l
}

// weight decides which bars of a crowded row stay links: maintenance, the reader's own, what runs now, and then
// those nearest to now, what is ahead before what is past. So the links lie together.
func (p picture) weight(bar insight.Bar) float64 {
	now := p.w.place(p.t.Now)
	weight := -max(p.w.place(bar.From)-now, 3*(now-p.w.place(bar.To)), 0)
	switch {
	case bar.Kind == insight.BarMaintenance:
		return weight + 3000
	case bar.Mine:
		return weight + 2000
	case bar.Kind == insight.BarRunning:
		return weight + 1000
	default:
		return weight
	}
}

func (l lane) height() int { return l.Tracks * l.track }

func (l lane) unusable() (gpus int) {
	for _, gpu := range l.GPUs {
		if !gpu.Usable {
			gpus++
		}
	}
	return gpus
}

func (l lane) viewBox() string { return fmt.Sprintf("0 -.5 %d %d", finest, l.Tracks) }

func (p picture) shade(l lane, work []insight.Work, bytes int) string {
	if l.opened {
		bytes *= 3
	}
	return p.w.shading(work, l.Tracks, bytes)
}

// toggleURL opens a node into its GPUs, or closes it, and stays on the page of nodes.
func (p picture) toggleURL(l lane) string {
	query := p.f.URL.Query()
	if query.Del("node"); !l.opened {
		query.Set("node", l.Name)
	}
	return ui.Link(p.f.URL.Path, query)
}

func (p picture) dayURL(date string) string {
	query := p.f.URL.Query()
	query.Del("zoom")
	query.Set("date", date)
	return ui.Link(p.f.URL.Path, query)
}

// moreURL lists the bookings of a row that is not a node's.
func (l lane) moreURL() string {
	if l.Name == "" {
		return ui.Link("/queue", url.Values{"pool": {l.pool}})
	}
	return ui.Link("/bookings", url.Values{"pool": {l.pool}, "team": {l.Name}})
}

func (l lane) bookQuery() url.Values {
	if l.GPUs == nil {
		return url.Values{"pool": {l.pool}, "team": {l.Name}}
	}
	return url.Values{"pool": {l.pool}, "nodes": {l.Name}}
}

// gapURL proposes the beginning of a gap. One that has begun is asked for as soon as possible.
func (p picture) gapURL(l lane, gap insight.Block) string {
	query, start := l.bookQuery(), gap.From
	if start.After(p.t.Now) {
		start = start.Add(time.Minute - time.Second).Truncate(time.Minute)
		query.Set("start", p.f.Local(start))
	}
	_, click := p.w.snap()
	if gap.To.Before(p.w.To) {
		click = min(click, gap.To.Sub(start).Truncate(5*time.Minute))
	}
	query.Set("gpus", strconv.Itoa(gap.Tracks))
	query.Set("duration", period.FormatDuration(click))
	return ui.Link("/book", query)
}

func (p picture) gapText(l lane, gap insight.Block) string {
	if l.GPUs == nil {
		return "Book " + l.pool + " for " + l.Name
	}
	from := "now"
	if gap.From.After(p.t.Now) {
		from = p.f.Moment(gap.From)
	}
	return fmt.Sprintf("Book %s on %s, free from %s", ui.Count(gap.Tracks, "GPU"), l.Name, from)
}

func (p picture) barText(l lane, bar insight.Bar) string {
	when := p.f.Clock(bar.From) + " to " + p.f.Moment(bar.To)
	if bar.Endless() {
		when = "From " + p.f.Moment(bar.From) + ", with no end"
	}
	if bar.BookingID == 0 {
		return fmt.Sprintf("Maintenance: %s\n%s", prose.Clip(bar.Title, longestName), when)
	}
	text := fmt.Sprintf("%s\n%s, %s · %s, %s\n%s", prose.Clip(bar.Title, longestName), ui.Capital(string(bar.Kind)), ui.Count(bar.GPUs, "GPU"), prose.Clip(bar.Owner, longestName), prose.Clip(bar.Team, longestName), when)
	if busy := l.BusySeconds(bar); busy > 0 {
		text += "\nBusy for " + ui.Hours(busy) + " GPU-hours here"
	}
	return text
}

// words are as much of a bar's title, and then of whose it is, as a laptop's screen has room for.
func (p picture) words(l lane, bar insight.Bar) (title, aside string) {
	const lettersAcross = 132
	room := int(lettersAcross*(p.w.place(bar.To)-p.w.place(bar.From))) - 1
	title, aside = prose.Clip(bar.Title, longestName), l.aside(bar)
	letters := []rune(title)
	switch {
	case bar.Tracks*l.track < leastLabel || room < 5:
		return "", ""
	case len(letters) > room:
		return prose.Clip(title, room), ""
	case len(letters)+1+len([]rune(aside)) > room:
		return title, ""
	default:
		return title, aside
	}
}

func (l lane) aside(bar insight.Bar) string {
	who := prose.Clip(bar.Owner, longestName)
	if bar.Mine {
		who = "you"
	}
	if l.GPUs == nil {
		return ui.Count(bar.GPUs, "GPU") + " · " + who
	}
	return who
}

func (p picture) poolNote(pool insight.TimelinePool) string {
	if pool.WalkUp {
		return ui.Count(pool.GPUs, "GPU") + " · walk-up"
	}
	return ui.Count(pool.GPUs, "GPU") + " · " + ui.Count(pool.Total, string(p.t.By))
}

func peakOf(pool insight.TimelinePool) string {
	peak := slices.MaxFunc(pool.Curve, func(a, b insight.Load) int { return cmp.Compare(a.Taken(), b.Taken()) })
	return ui.Number(min(peak.Taken(), pool.GPUs))
}

func (p picture) stepSeconds() int {
	step, _ := p.w.snap()
	return int(step.Seconds())
}

// during tells the script the interval of a bar that could be in a drag's way.
func (p picture) during(bar insight.Bar) templ.Attributes {
	if !bar.To.After(p.t.Now) {
		return nil
	}
	return templ.Attributes{"data-during": fmt.Sprintf("%d %d", bar.From.Unix(), bar.To.Unix())}
}
