target_sources(herald PRIVATE
)
