package service_test

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/skillcenter/skillcenter/protocol"
)

// Each round asks a replica over HTTP for the best 10 of 10,000 skills, by 8 words. A skill has
// 30 words. They follow Zipf's law and none is a stop word, so a query matches thousands of skills.
func BenchmarkSearch(b *testing.B) {
	const skills, perReport, vocabulary = 10_000, 1000, 20_000
	zipf := rand.NewZipf(rand.New(rand.NewPCG(1, 1)), 1.1, 10, vocabulary)
	sentence := func(length int) string {
		words := make([]string, length)
		for i := range words {
			words[i] = strconv.FormatUint(zipf.Uint64(), 10)
		}
		return strings.Join(words, " ")
	}
	c := start(b, 1)
	for report := range skills / perReport {
		batch := make([]protocol.Declaration, perReport)
		for i := range batch {
			batch[i] = withDescription("s"+strconv.Itoa(report*perReport+i), sentence(30))
		}
		equal(b, "the skills declared", len(c.admin.apply(batch...).Succeeded), perReport)
	}
	c.app.search("s0", protocol.Paging{}) // waits for the index
	matches := 0
	for b.Loop() {
		_, found := c.app.search(sentence(8), protocol.Paging{PageSize: 10})
		matches += found.TotalCount
	}
	b.ReportMetric(float64(matches)/float64(b.N), "matches/op")
}
