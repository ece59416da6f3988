# frozen_string_literal: true

module Pyrometer
  # Rack middleware that tags the samples of each request.
  #
  #   use Pyrometer::Middleware                                      # method and route
  #   use(Pyrometer::Middleware) { |env| { host: env["HTTP_HOST"] } } # or tags of your own
  #
  # Each value makes a series on the server, and anyone can send any path. So a route is the first
  # two steps of the path, with ":id" for a step that is no word, and the routes after the first
  # MOST_ROUTES are "other".
  class Middleware
    MOST_ROUTES = 100
    WORD = /\A(v\d|[a-z_.-]{1,40})\z/i
    METHODS = %w[GET HEAD POST PUT PATCH DELETE OPTIONS].freeze

    def initialize(app, &tags_of)
      @app = app
      @tags_of = tags_of || method(:usual_tags)
      @routes = {}
    end

    def call(env)
      Tags.with(@tags_of.call(env)) { @app.call(env) }
    end

    private

    def usual_tags(env)
      verb = env["REQUEST_METHOD"]
      { method: METHODS.include?(verb) ? verb : "other", route: route_of(env["PATH_INFO"]) }
    end

    def route_of(path)
      steps = path.to_s.b.split("/", 4).drop(1).first(2).reject(&:empty?)
      route = "/#{steps.map { WORD.match?(_1) ? _1 : ":id" }.join("/")}"
      @routes[route] = true if @routes.size < MOST_ROUTES
      @routes.key?(route) ? route : "other"
    end
  end
end
