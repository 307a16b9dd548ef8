package main

func Example() {
	main()
	// Output:
	// {2 1200}
	// {1 950}
	// {2 1200}
}
