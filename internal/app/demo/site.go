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

const (
	adminGroup   = "/it/gpu-admins"
	auditorGroup = "/finance"
)

// personas are the people as whom a visitor can sign in.
var personas = []idp.Persona{
	person("Rita Okafor", "rita", "Researcher in vision", "Books GPUs, and sees when they will start.", "/research/vision"),
	person("Leo Lindqvist", "leo", "Lead of vision", "Sees the team's quota, members and cost.", "/research/vision", "/research/vision/leads"),
	person("Ada Moreno", "ada", "Admin", "Looks after nodes, quotas and rates.", adminGroup),
	person("Finn Adeyemi", "finn", "Auditor in finance", "Reads every statement and record, and changes nothing.", auditorGroup),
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

// simulatedNodes has 104 whole GPUs of three models, a node that is cut into MIG
// slices and a workstation, with a fault, a squatter and an unmapped user to find.
func simulatedNodes(habit func(bookingID string) sim.Habit) []sim.Config {
	var nodes []sim.Config
	add := func(prefix string, count int, node sim.Config) *sim.Config {
		for i := range count {
			node.Name, node.Seed = fmt.Sprintf("sim-%s-%02d", prefix, i+1), uint64(len(nodes))
			node.Habit, node.Intruder = habit, "omar"
			nodes = append(nodes, node)
		}
		return &nodes[len(nodes)-1]
	}
	add("h100", 6, sim.Config{Model: "NVIDIA H100 80GB HBM3", GPUs: 8, MemoryMiB: 81559, NVLink: 8})
	add("a100", 4, sim.Config{Model: "NVIDIA A100-SXM4-80GB", GPUs: 8, MemoryMiB: 81920, NVLink: 8}).Failed = []int{5}
	add("l40s", 6, sim.Config{Model: "NVIDIA L40S", GPUs: 4, MemoryMiB: 46068}).Unbooked = map[int]string{3: "jonas"}
	third := sim.Slice{Compute: 2, MemoryGB: 35}
	add("mig", 1, sim.Config{Model: "NVIDIA H200", GPUs: 1, MemoryMiB: 143771, MIG: []sim.Slice{third, third, third}})
	add("desk", 1, sim.Config{Model: "NVIDIA RTX A6000", GPUs: 2, MemoryMiB: 49140}).Unbooked = map[int]string{0: "intern7", 1: "rita"}
	return nodes
}
