package nvml

import "slices"

// anySwitch stands for a node's NVSwitches, which form one fabric.
const anySwitch = "switch"

// nvlinkGroups numbers, by UUID, the sets of cards that links join, directly or by way of
// something else. A group has its first card's index plus one. MIG slices cannot use NVLink.
func nvlinkGroups(cards []card) map[string]int {
	cards = slices.DeleteFunc(slices.Clone(cards), func(c card) bool { return c.MIG || len(c.Links) == 0 })
	joined := func(a, b card) bool {
		return slices.Contains(a.Links, b.Bus) || slices.ContainsFunc(b.Links, func(end string) bool {
			return end == a.Bus || slices.Contains(a.Links, end)
		})
	}
	groups := map[string]int{}
	for _, first := range cards {
		if groups[first.UUID] != 0 {
			continue
		}
		for reached := []card{first}; len(reached) > 0; reached = reached[1:] {
			for _, other := range cards {
				if other.UUID != reached[0].UUID && groups[other.UUID] == 0 && joined(reached[0], other) {
					groups[first.UUID], groups[other.UUID] = first.Index+1, first.Index+1
					reached = append(reached, other)
				}
			}
		}
	}
	return groups
}
