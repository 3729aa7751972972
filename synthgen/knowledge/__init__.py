"""What is known about a market beyond its bars: an RDF graph, and the fundamentals and ESG scores that it shapes."""
