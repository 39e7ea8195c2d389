#include "kernels/check/copies.h"

#include <algorithm>
#include <numeric>
#include <random>

namespace isoprobe::kernels {
namespace {

class CopiesUnderLoad {
public:
    CopiesUnderLoad(const CopiesPlan& plan, std::unique_ptr<Backend> backend)
        : plan_(plan),
          pages_each_(divide_up(plan.prompt_tokens + plan.reply_tokens, page_tokens)),
          model_(plan.shape, seeded_weights(1), std::move(backend),
                 {plan.most_together * largest_chunk, plan.most_together, plan.most_together * pages_each_}) {
    }

    int count_distinct() {
        while (copies_sent_ < plan_.copies) {
            admit(1 + static_cast<int>(random_() % plan_.most_together));
            while (!running_.empty()) run_pass();
        }
        return static_cast<int>(distinct_.size());
    }

private:
    static constexpr int largest_chunk = 100;

    struct Sequence {
        bool is_copy;
        std::vector<Token> tokens;
        std::vector<std::int32_t> pages;
        int fed = 0;
        std::vector<ScoredToken> reply;
    };

    void admit(int count) {
        for (int index = 0; index < count; ++index) {
            const bool is_copy = index % 2 == 0 && copies_sent_ < plan_.copies;
            copies_sent_ += int{is_copy};
            const int length =
                is_copy ? plan_.prompt_tokens : 1 + static_cast<int>(random_() % plan_.prompt_tokens);
            Sequence& sequence = running_.emplace_back(
                Sequence{is_copy, seeded_tokens(is_copy ? 0 : random_(), length, plan_.shape.vocabulary),
                         std::vector<std::int32_t>(pages_each_)});
            std::iota(sequence.pages.begin(), sequence.pages.end(), index * pages_each_);
        }
    }

    void run_pass() {
        std::ranges::shuffle(running_, random_);
        Batch batch;
        std::vector<Sequence*> drawing;
        for (Sequence& each : running_) {
            const int left = static_cast<int>(each.tokens.size()) - each.fed;
            const int count = std::min(left, 1 + static_cast<int>(random_() % largest_chunk));
            batch.add(std::span(each.tokens).subspan(each.fed, count), each.fed, each.pages,
                      int{count == left});
            each.fed += count;
            if (count == left) drawing.push_back(&each);
        }
        model_.forward(batch);
        const std::vector<Choice> choices =
            model_.choose(std::vector(drawing.size(), Draw{{.logprobs = true}}));
        for (std::size_t row = 0; row < choices.size(); ++row) {
            Sequence& each = *drawing[row];
            each.tokens.push_back(each.reply.emplace_back(choices[row].chosen).token);
            if (each.is_copy && is_done(each) && std::ranges::count(distinct_, each.reply) == 0)
                distinct_.push_back(each.reply);
        }
        std::erase_if(running_, [this](const Sequence& each) { return is_done(each); });
    }

    bool is_done(const Sequence& sequence) const { return std::ssize(sequence.reply) == plan_.reply_tokens; }

    const CopiesPlan& plan_;
    int pages_each_;
    Model model_;
    std::mt19937_64 random_{1};
    std::vector<Sequence> running_;
    int copies_sent_ = 0;
    std::vector<std::vector<ScoredToken>> distinct_;
};

}  // namespace

int count_distinct_replies(const CopiesPlan& plan, std::unique_ptr<Backend> backend) {
    return CopiesUnderLoad(plan, std::move(backend)).count_distinct();
}

}  // namespace isoprobe::kernels
