package e2e

import (
	"strings"
	"testing"
	"time"
)

func TestScreenshotsOfOutputAndExperiments(t *testing.T) {
	a := openAlbum(t)
	url, page := demo(t), a.page
	a.become(url, "ada")
	page.Go(url + "/planning/experiments")
	// The experiment comes after the year of history, which a busy machine takes minutes to import.
	for giveUp := time.Now().Add(3 * time.Minute); strings.Contains(page.Text("#main"), "No experiments yet") && time.Now().Before(giveUp); {
		<-time.After(3 * time.Second)
		page.Go(url + "/planning/experiments")
	}
	page.ReloadUntil("Usual spread")
	a.take("planning-experiments")
	page.Go(url + "/bookings?state=ended")
	page.Follow("text=adapter tuning")
	a.take("planning-output-booking")
	page.Go(url + "/planning/output")
	page.ReloadUntil("Finished work costs")
	a.take("planning-output")
}
