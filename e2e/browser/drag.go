package browser

import (
	"fmt"
	"strconv"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// Point is a place in the viewport, in CSS pixels.
type Point struct{ X, Y float64 }

// PointIn is a place in an element, as shares of its width and height.
func (p *Page) PointIn(locator string, across, down float64) Point {
	p.tb.Helper()
	p.awaitFrame()
	share := func(f float64) string { return strconv.FormatFloat(f, 'f', -1, 64) }
	return onElement[Point](p, locator, fmt.Sprintf(`
		const box = element.getBoundingClientRect();
		return {X: box.x + box.width * %s, Y: box.y + box.height * %s}`, share(across), share(down)))
}

// Drag presses the left button at one point and moves to another. The button stays down until Drop.
func (p *Page) Drag(from, to Point) {
	p.tb.Helper()
	held := func(event *input.DispatchMouseEventParams) { event.Buttons = 1 }
	Run(p, chromedp.MouseEvent("mouseMoved", from.X, from.Y))
	Run(p, chromedp.MouseEvent("mousePressed", from.X, from.Y, chromedp.ButtonLeft, chromedp.ClickCount(1), held))
	const steps = 4
	for n := 1.0; n <= steps; n++ {
		Run(p, chromedp.MouseEvent("mouseMoved", from.X+(to.X-from.X)*n/steps, from.Y+(to.Y-from.Y)*n/steps, chromedp.ButtonLeft, held))
	}
}

// Drop lets go of the button, and returns at once.
func (p *Page) Drop(at Point) {
	p.tb.Helper()
	Run(p, chromedp.MouseEvent("mouseReleased", at.X, at.Y, chromedp.ButtonLeft, chromedp.ClickCount(1)))
}
