"""The world and the body: lights, objects, eyes and arm, and what the senses get from them."""
