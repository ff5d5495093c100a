package demo

import (
	_ "embed"
	"fmt"
	"strings"
	"time"

	"github.com/berth-gpu/berth/agent/sim"
	"github.com/berth-gpu/berth/internal/app/demo/idp"
)

//go:embed org.yaml
var orgTemplate string

func orgFile(now time.Time) []byte {
	day := func(months, days int) string { return now.AddDate(0, months, days).Format(time.DateOnly) }
	return []byte(strings.NewReplacer("YESTERDAY", day(0, -1), "NEXT_MONTH", day(1, 0)).Replace(orgTemplate))
}

const adminGroup = "/it/gpu-admins"

// personas are the people as whom a visitor can sign in.
var personas = []idp.Persona{
	person("Rita Okafor", "rita", "Researcher in vision", "Books GPUs, and sees when they will start.", "/research/vision"),
	person("Leo Lindqvist", "leo", "Lead of vision", "Sees the team's quota, members and cost.", "/research/vision", "/research/vision/leads"),
	person("Ada Moreno", "ada", "Admin", "Looks after nodes, quotas and rates.", adminGroup),
}

// colleagues only ever act by simulation.
var colleagues = []idp.Persona{
	person("Yuki Tanaka", "yuki", "", "", "/research/vision"),
	person("Omar Haddad", "omar", "", "", "/research/language"),
	person("Priya Nair", "priya", "", "", "/research/language"),
	person("Jonas Weber", "jonas", "", "", "/research/robotics"),
	person("Mei Chen", "mei", "", "", "/research/robotics"),
}

func person(name, user, role, description string, groups ...string) idp.Persona {
	return idp.Persona{
		Name: name, Role: role, Description: description, Groups: groups,
		Subject: user, PreferredUsername: user, Email: user + "@example.org",
	}
}

// simulatedNodes has 104 simulated GPUs of three models, with one fault and one squatter to find.
func simulatedNodes() []sim.Config {
	var nodes []sim.Config
	add := func(prefix string, count int, model string, gpus int, memoryMiB int64) {
		for i := range count {
			nodes = append(nodes, sim.Config{
				Name: fmt.Sprintf("sim-%s-%02d", prefix, i+1), Model: model, GPUs: gpus, MemoryMiB: memoryMiB, Seed: uint64(len(nodes)),
			})
		}
	}
	add("h100", 6, "NVIDIA H100 80GB HBM3", 8, 81559)
	add("a100", 4, "NVIDIA A100-SXM4-80GB", 8, 81920)
	nodes[len(nodes)-1].Failed = []int{5}
	add("l40s", 6, "NVIDIA L40S", 4, 46068)
	nodes[len(nodes)-1].Unbooked = map[int]string{3: "jonas"}
	return nodes
}
