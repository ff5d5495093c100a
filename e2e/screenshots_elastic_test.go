package e2e

import "testing"

func TestScreenshotsOfElasticPools(t *testing.T) {
	a := openAlbum(t)
	url := demo(t)
	a.become(url, "ada")
	a.visit(url+"/planning/elastic", "elastic")
}
