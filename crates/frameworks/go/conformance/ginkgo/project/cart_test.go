package shop

import (
	"os"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("cart", func() {
	It("adds", Label("quick"), func() {
		_ = 1 + 1
	})

	It("refund", func() {
		os.Stdout.WriteString("some output\n")
		Expect(2 + 2).To(Equal(5))
	})

	It("pays", func() {
		panic("card declined")
	})

	PIt("later")

	DescribeTable("names", func() {},
		Entry(`a/b [1] (.*) "q" $HOME`),
		Entry("a"),
	)
})
