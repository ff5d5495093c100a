package forecast

import (
	"cmp"
	"math"
	"slices"
)

// season is how a model follows the time of year.
type season int

const (
	noSeason season = iota
	// waves are a yearly and a half-yearly sine.
	waves
	// eachMonth gives every month of the year its own level.
	eachMonth
)

// wavesAt has the terms of the waves for each month of the year.
var wavesAt = func() (terms [12][4]float64) {
	for month := range terms {
		sin, cos := math.Sincos(2 * math.Pi * float64(month) / 12)
		terms[month] = [4]float64{sin, cos, 2 * sin * cos, cos*cos - sin*sin}
	}
	return terms
}()

// leastFreedom is how many more months than terms a model needs.
const leastFreedom = 3

// widestRatio keeps relative models from a series that began near nothing, whose growth they would compound without end.
const widestRatio = 10

// model is one explanation of a series: a linear regression.
type model struct {
	trend  bool
	season season
	// step is the month in which the level jumped; zero if it never did.
	step int
	// relative models work on logarithms, so that growth compounds and noise grows with it.
	relative bool
	// In a wandering model each month's surprise stays. In the others it passes.
	wandering bool
}

func models(known []point) (all []model) {
	seasons := []season{noSeason}
	if len(known) >= 18 {
		seasons = append(seasons, waves)
	}
	if len(known) >= 24 {
		seasons = append(seasons, eachMonth)
	}
	scales := []bool{false}
	byValue := func(a, b point) int { return cmp.Compare(a.value, b.value) }
	if slices.MaxFunc(known, byValue).value < widestRatio*slices.MinFunc(known, byValue).value {
		scales = append(scales, true)
	}
	for _, relative := range scales {
		for _, trend := range []bool{false, true} {
			for _, s := range seasons {
				all = append(all, model{trend, s, 0, relative, false}, model{trend, s, 0, relative, true})
				if s == eachMonth {
					continue
				}
				for _, p := range known[1:] {
					all = append(all, model{trend, s, p.month, relative, false})
				}
			}
		}
	}
	return all
}

// appendTerms adds a month's regressors to x, without the constant.
func (m model) appendTerms(x []float64, month int) []float64 {
	is := func(condition bool) float64 {
		if condition {
			return 1
		}
		return 0
	}
	if m.trend {
		x = append(x, float64(month))
	}
	if m.step > 0 {
		x = append(x, is(month >= m.step))
	}
	switch m.season {
	case waves:
		x = append(x, wavesAt[month%12][:]...)
	case eachMonth:
		for i := range 11 {
			x = append(x, is(month%12 == i))
		}
	case noSeason:
	}
	return x
}

// rows has a row for each month: its terms, followed by its value.
// A back-test makes millions, so they share one allocation.
func (m model) rows(known []point) [][]float64 {
	width := len(m.appendTerms(nil, 0)) + 1
	rows, cells := make([][]float64, len(known)), make([]float64, 0, len(known)*width)
	for i, p := range known {
		if m.relative {
			p.value = math.Log(p.value)
		}
		cells = append(m.appendTerms(cells, p.month), p.value)
		rows[i] = cells[i*width:]
	}
	return rows
}

// level removes the unknown constant from the rows: by their mean, or for a wandering
// model by the month before. Forecasts start from base. The volume keeps the two comparable.
func (m model) level(known []point) (rows [][]float64, base []float64, logVolume float64) {
	rows = m.rows(known)
	if m.wandering {
		for i, p := range known[1:] {
			apart := math.Sqrt(float64(p.month - known[i].month))
			rows[i] = difference(rows[i+1], rows[i], apart)
			logVolume += math.Log(apart)
		}
		return rows[:len(rows)-1], rows[len(rows)-1], logVolume
	}
	n := float64(len(known))
	base = make([]float64, len(rows[0]))
	for _, row := range rows {
		for j, x := range row {
			base[j] += x / n
		}
	}
	for _, row := range rows {
		for j := range row {
			row[j] -= base[j]
		}
	}
	return rows, base, math.Log(n) / 2
}

// fit is a model with its coefficients, which are kept in the form that solving leaves them in.
type fit struct {
	model
	base []float64
	// factor is the Cholesky factor of the terms' products, and explained the values solved by it.
	factor    [][]float64
	explained []float64
	variance  float64
	known     int
	lastMonth int
	// evidence is the logarithm of the prior times the marginal likelihood.
	evidence, weight float64
}

// fit is least squares, scored under Zellner's g-prior. It fails if the months cannot tell the terms apart.
func (m model) fit(known []point) (fit, bool) {
	rows, base, logVolume := m.level(known)
	k, n := len(base)-1, float64(len(known))
	if len(known)-1-k < leastFreedom {
		return fit{}, false
	}
	f := fit{model: m, base: base, known: len(known), lastMonth: known[len(known)-1].month}
	var total, residual float64
	for i := range k + 1 {
		products := make([]float64, i+1)
		for _, row := range rows {
			for j := range products {
				products[j] += row[i] * row[j]
			}
		}
		solved := f.solve(products[:i])
		switch rest := products[i] - dot(solved, solved); {
		case i == k:
			f.explained, total, residual = solved, products[i], max(rest, 0)
		case rest < 1e-9:
			return fit{}, false
		default:
			f.factor = append(f.factor, append(solved, math.Sqrt(rest)))
		}
	}
	g := n * n
	f.variance = max(residual, total*1e-12) / (n - 1 - float64(k))
	f.evidence = m.logPrior(n) - logVolume - float64(k)/2*math.Log1p(g) - (n-1)/2*math.Log(residual+(total-residual)/(1+g))
	if m.relative {
		for _, p := range known {
			f.evidence -= math.Log(p.value) * (n - 1) / n
		}
	}
	return f, true
}

// logPrior has all possible steps together count as much as none.
func (m model) logPrior(months float64) float64 {
	if m.step > 0 {
		return -math.Log(months - 1)
	}
	return 0
}

// solve is forward substitution.
func (f fit) solve(b []float64) []float64 {
	x := make([]float64, len(b))
	for i := range b {
		x[i] = (b[i] - dot(x[:i], f.factor[i])) / f.factor[i][i]
	}
	return x
}

func (f fit) predict(month int) opinion {
	k := len(f.explained)
	solved := f.solve(difference(f.appendTerms(nil, month), f.base, 1))
	noise := 1 + 1/float64(f.known)
	if f.wandering {
		noise = float64(month - f.lastMonth)
	}
	return opinion{
		weight: f.weight, centre: f.base[k] + dot(solved, f.explained), spread: math.Sqrt(f.variance * (noise + dot(solved, solved))),
		freedom: f.known - 1 - k, relative: f.relative,
	}
}

func dot(a, b []float64) (sum float64) {
	for i := range a {
		sum += a[i] * b[i]
	}
	return sum
}

func difference(a, b []float64, divisor float64) []float64 {
	d := make([]float64, len(a))
	for i := range a {
		d[i] = (a[i] - b[i]) / divisor
	}
	return d
}
