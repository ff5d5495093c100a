package browser

import (
	"os"
	"path/filepath"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/require"
)

// Scheme is the colour scheme that the person's system prefers.
type Scheme string

// The schemes, as CSS names them.
const (
	Light Scheme = "light"
	Dark  Scheme = "dark"
)

// SetScheme takes effect at once, and holds for later pages.
func (p *Page) SetScheme(scheme Scheme) {
	p.tb.Helper()
	ctx, cancel := p.step()
	defer cancel()
	_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: string(scheme)}},
	})
	require.NoError(p.tb, err)
}

// SetViewport sets the window's size in CSS pixels.
func (p *Page) SetViewport(width, height int) {
	p.tb.Helper()
	Run(p, chromedp.EmulateViewport(int64(width), int64(height)))
}

// Screenshot writes the whole page, not only the viewport, to a PNG file.
func (p *Page) Screenshot(path string) {
	p.tb.Helper()
	const lossless = 100
	picture := Run(p, chromedp.FullScreenshot(lossless))
	require.NoError(p.tb, os.MkdirAll(filepath.Dir(path), 0o755))
	require.NoError(p.tb, os.WriteFile(path, picture, 0o644))
}

// ScreenshotOnPaper is Screenshot with the styles for print, as wide as A4 between its margins.
func (p *Page) ScreenshotOnPaper(path string) {
	p.tb.Helper()
	ctx, cancel := p.step()
	defer cancel()
	_, err := chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Media: "print"})
	require.NoError(p.tb, err)
	p.SetViewport(718, 1000)
	p.Screenshot(path)
	p.SetViewport(1280, 800)
	p.SetScheme(Light)
}
