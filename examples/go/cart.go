// Package shop prices a cart.
package shop

// Total is the sum of the prices, in cents.
func Total(prices ...int) (cents int) {
	for _, price := range prices {
		cents += price
	}
	return cents
}
