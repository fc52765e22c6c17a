package gather_test

import (
	"fmt"
	"testing"
	"testing/synctest"

	"github.com/skillcenter/skillcenter/internal/gather"
)

func TestItemsGatherInOrderAndAFullQueueDropsOrWaits(t *testing.T) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		var batches [][]int
		proceed := make(chan struct{})
		q := gather.New(3, 100, func(items []int) {
			<-proceed
			batches = append(batches, items)
		})
		q.Add(1, 1)
		synctest.Wait()
		q.Add(2, 1)
		q.Offer(3, 99)
		q.Offer(4, 1)
		go q.Add(5, 1)
		synctest.Wait()
		proceed <- struct{}{}
		synctest.Wait()
		close(proceed)
		if q.Drain(); fmt.Sprint(batches) != "[[1] [2 3] [5]]" {
			t.Errorf("the batches are %v", batches)
		}
	})
}
