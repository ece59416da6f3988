# frozen_string_literal: true

require "action_controller"
require_relative "work"

configure(report_pid: true)

class CartsController < ActionController::Base
  def show
    burn
    render plain: Process.pid.to_s
  end
end

use Pyrometer::Middleware
run CartsController.action(:show)
