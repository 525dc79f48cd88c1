echo "no route to the payment gateway"
exit 1
